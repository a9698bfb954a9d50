import { AsyncResource } from "node:async_hooks";
import { setTimeout } from "node:timers/promises";

import { Annotation, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { Client } from "ctxvc";
import { CtxvcSaver } from "ctxvc/langgraph";
import { afterAll, expect, test } from "vitest";

import { Daemon, freePort } from "./daemon.js";

const place = `127.0.0.1:${await freePort()}`;
const daemon = await Daemon.start("--http", place);
afterAll(() => daemon.remove());
const client = daemon.client();

const MAIL = "ada@example.com";
const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  profile: Annotation<object>(),
  mail: Annotation<string>(),
  notes: Annotation<string[]>({ reducer: (a, b) => a.concat(b), default: () => [] }),
});
const said = (content: string) => [{ role: "user", content }];

function graphOf(checkpointer?, during?) {
  const node = async () => {
    await during?.();
    return { messages: said("ok"), notes: ["seen"] };
  };
  const builder = new StateGraph(State).addNode("node", node).addEdge(START, "node");
  return builder.compile({ checkpointer });
}

async function begin(thread_id: string, saver = new CtxvcSaver({ client })) {
  const config = { configurable: { thread_id }, durability: "sync" as const };
  const values = { profile: { to: MAIL }, mail: MAIL, notes: [`is ${MAIL}`] };
  await graphOf(saver).invoke({ messages: said(`mail ${MAIL}`), ...values }, config);
  const read = async () => (await graphOf(new CtxvcSaver({ client })).getState(config)).values;
  return { saver, config, context: saver.contextOf(thread_id), read };
}

test.each(["cached", "read", "evicted"])("forgetting during a run holds: %s", async (way) => {
  const own = new CtxvcSaver({ client, cachedThreads: 1 });
  const { saver, config, context, read } = await begin(way, own);
  await graphOf(saver, async () => {
    await client.forget({ context, text: MAIL });
    if (way === "read") await saver.getTuple(config);
    if (way === "evicted") await saver.getTuple({ configurable: { thread_id: "other" } });
  }).invoke({ messages: said("2") }, config);
  const values = await read();
  expect(values.messages.map((m) => m.content)).toEqual(["mail [forgotten]", "ok", "2", "ok"]);
  expect(values.notes).toEqual(["is [forgotten]", "seen", "seen"]);
  expect(JSON.stringify(values)).not.toContain(MAIL);
  await graphOf(saver).invoke({ profile: { to: "new" } }, config);
  expect((await read()).profile).toEqual({ to: "new" });
});

const ways = (["sync", "async", "exit"] as const).flatMap((durability) =>
  ["a node", "a subgraph", "a new run"].map((then) => ({ durability, then })),
);
test.each(ways)(
  "a deleted thread stays so: $durability, then $then",
  async ({ durability, then }) => {
    const { saver, config, context } = await begin(`deleted ${durability} ${then}`);
    const other = new CtxvcSaver({ client });
    // Bound here, or LangGraph would take it for a subgraph of the node that calls it.
    const runAfresh = AsyncResource.bind(() => graphOf(other).invoke({ notes: [] }, config));
    const remove = async () => {
      await setTimeout(100); // For the checkpoints that are saved in the background.
      await other.deleteThread(config.configurable.thread_id);
      if (then === "a new run") await runAfresh();
      return { notes: ["late"] };
    };
    const more = () => ({ notes: ["later"] });
    const inner = new StateGraph(State).addNode("more", more).addEdge(START, "more").compile();
    const graph = new StateGraph(State)
      .addSequence({ remove, next: then === "a subgraph" ? inner : more, more })
      .addEdge(START, "remove")
      .compile({ checkpointer: saver });
    await expect(graph.invoke({ notes: [] }, { ...config, durability })).rejects.toThrow(
      /deleted or forgotten during this run/,
    );
    const { contexts } = await client.ls({ prefix: context });
    expect(contexts.map(({ name }) => name)).toEqual(then === "a new run" ? [context] : []);
    for await (const tuple of other.list(config)) expect(JSON.stringify(tuple)).not.toContain(MAIL);
  },
);

test("a run whose thread is forgotten stops", async () => {
  const { saver, config, context, read } = await begin("all");
  const graph = graphOf(saver, () => client.forget({ context, all: true }));
  await expect(graph.invoke({ notes: [] }, config)).rejects.toThrow(/forgotten during this run/);
  expect(JSON.stringify(await client.show({ context }))).not.toContain(MAIL);
  await graphOf(saver).invoke({ notes: [] }, { ...config, durability: "exit" });
  expect((await read()).notes).toEqual(["seen"]);
});

test("a sandbox spares main", async () => {
  const { config, context, read } = await begin("boxed");
  const { commit } = await client.show({ context });
  await client.sandbox({ context }, async (box) => {
    const checkpointer = new CtxvcSaver({ client: box });
    await expect(box.drop({ context })).rejects.toThrow(/whole context/);
    await expect(box.expire({ context, ttl: "1s" })).rejects.toThrow(/whole context/);
    await expect(checkpointer.deleteThread("boxed")).rejects.toThrow(/whole context/);
    await box.set({ context, key: "k", value: 1, branch: "" });
    await graphOf(checkpointer).invoke({ mail: "boxed" }, config);
    const outer = new StateGraph(State).addNode("inner", graphOf()).addEdge(START, "inner");
    await outer.compile({ checkpointer }).invoke({ notes: [] }, config);
    expect((await client.show({ context })).commit).toBe(commit);
  });
  expect((await read()).mail).toBe("boxed");
  expect((await client.ls({ prefix: context })).contexts).toHaveLength(1);
});

test("a checkpoint forces only what has lost", async () => {
  const { token } = await client.createToken({ authority: "api" });
  const limited = new CtxvcSaver({ client: new Client({ address: `http://${place}`, token }) });
  await client.set({
    context: "langgraph/limited",
    key: "mail",
    value: "mine",
    source: "user:chat",
  });
  await expect(begin("limited", limited)).rejects.toThrow(/channel 'mail'/);
  const { read } = await begin("limited");
  expect((await read()).mail).toBe(MAIL);
});

test("a channel that a stronger source agrees with stays, until it is forgotten", async () => {
  await client.set({ context: "langgraph/agreed", key: "mail", value: MAIL, source: "user:chat" });
  const { saver, config, context, read } = await begin("agreed");
  await graphOf(saver).invoke({ notes: [] }, config);
  expect((await read()).mail).toBe(MAIL);
  await graphOf(saver, () => client.forget({ context, text: MAIL })).invoke({ notes: [] }, config);
  expect((await read()).mail).toBeUndefined();
});
