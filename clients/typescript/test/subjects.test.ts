import { HumanMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  MessagesAnnotation,
  START,
  StateGraph,
  interrupt,
} from "@langchain/langgraph";
import { CtxvcSaver } from "ctxvc/langgraph";
import { expect, onTestFinished, test } from "vitest";

import { Daemon } from "./daemon.js";

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  notes: Annotation<string[]>({ reducer: (a, b) => a.concat(b), default: () => [] }),
});
const ask = (text: string) => ({ messages: [new HumanMessage(text)] });

const run = (user_id?: unknown) => ({ configurable: { thread_id: "t", user_id } });

/** A graph that asks some questions, and whose subgraph then copies the message into a channel. */
async function start(questions = 0) {
  const daemon = await Daemon.start();
  onTestFinished(() => daemon.remove());
  const client = daemon.client();
  const inner = new StateGraph(State)
    .addNode("note", ({ messages }) => ({ notes: [messages.at(-1).text] }))
    .addEdge(START, "note")
    .compile();
  const graph = new StateGraph(State)
    .addNode("ask", () => ({ notes: Array.from({ length: questions }, () => interrupt("?")) }))
    .addNode("inner", inner)
    .addEdge(START, "ask")
    .addEdge("ask", "inner")
    .compile({ checkpointer: new CtxvcSaver({ client, subjectKey: "user_id" }) });
  const names = async (request = {}) => (await client.ls(request)).contexts.map(({ name }) => name);
  const exported = async (subject) =>
    JSON.stringify((await client.exportMessages({ subject })).records);
  return { client, graph, names, exported };
}

test.for(
  ["configurable", "metadata", "context"].flatMap((place) => [
    [place, "async"],
    [place, "exit"],
  ]),
)("one request removes the threads of a user in %s, with %s", async ([place, durability]) => {
  const { client, graph, names } = await start();
  for (const user_id of [17, 18]) {
    const config = { configurable: { thread_id: `thread-${user_id}` }, durability };
    await graph.invoke(ask("Hello."), { ...config, [place]: { ...config[place], user_id } });
  }
  const others = await names({ prefix: "langgraph/thread-18" });
  expect(await names({ subject: "18" })).toEqual(others);

  await client.forget({ subject: "17", now: true });
  expect(await names()).toEqual(others);
  expect((await graph.getState({ configurable: { thread_id: "thread-17" } })).values).toEqual({});
});

test("a subgraph that starts in a run with no id goes with its thread", async () => {
  const { client, graph, names } = await start(1);
  await graph.invoke(ask("Hello."), run("kim"));
  await graph.invoke(new Command({ resume: "yes" }), run());
  expect(await names({ subject: "kim" })).toHaveLength(1);
  await client.forget({ subject: "kim", now: true });
  expect(await names()).toEqual([]);
});

test("an export from a shared thread has nothing of the other user, even after forks", async () => {
  const { client, graph, exported } = await start();
  const ends = [];
  for (const text of ["kim-secret", "kim-second"]) {
    await graph.invoke(ask(text), run("kim"));
    ends.push((await graph.getState(run())).config.configurable);
  }
  for (const end of ends) {
    await graph.invoke(ask("lee-secret"), { configurable: { ...end, user_id: "lee" } });
  }
  const { records } = await client.exportMessages({ subject: "lee" });
  const said = records.filter(({ kind }) => kind === "message").map(({ value }) => value.content);
  expect(said).toEqual(["lee-secret", "lee-secret"]);
  expect(await exported("kim")).not.toContain("lee-");
  expect(await exported("lee")).not.toContain("kim-");
});

test("whoever answers an interrupt is a subject, although no checkpoint follows", async () => {
  const { graph, names, exported } = await start(2);
  await graph.invoke(ask("Hello."), run("kim"));
  await graph.invoke(new Command({ resume: "lee-secret" }), run("lee"));
  expect(await names({ subject: "lee" })).toEqual(["langgraph/t"]);
  expect(await exported("kim")).not.toContain("lee-");
});

test("an update that copies a checkpoint names its caller", async () => {
  const { graph, exported } = await start();
  await graph.invoke(ask("Hello."), run("kim"));
  await graph.updateState(run("lee"), [[ask("lee-copy"), "inner"]], "__copy__");
  expect(await exported("kim")).not.toContain("lee-");
});

test("a run's context comes before the metadata that it inherits", async () => {
  const { graph, names } = await start();
  const outer = graph.withConfig({ metadata: { user_id: "admin" } });
  await outer.invoke(ask("Hello."), { ...run(), context: { user_id: "kim" } });
  expect(await names({ subject: "kim" })).toEqual(await names());
  expect(await names({ subject: "admin" })).toEqual([]);
});

test("an id must have a text of its own", async () => {
  const { graph, names } = await start();
  for (const id of [{ id: 17 }, NaN, ""]) {
    await expect(graph.invoke(ask("Hello."), run(id))).rejects.toThrow("'user_id'");
  }
  expect(await names()).toEqual([]);
  await graph.invoke(ask("Hello."), run({ toString: () => "65f1" }));
  expect(await names({ subject: "65f1" })).toHaveLength(1);
});
