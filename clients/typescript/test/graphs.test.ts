import { AIMessage, HumanMessage, RemoveMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  MemorySaver,
  MessagesAnnotation,
  MessagesDeltaValue,
  START,
  Send,
  StateGraph,
  StateSchema,
  entrypoint,
  interrupt,
  task,
} from "@langchain/langgraph";
import { CtxvcSaver } from "ctxvc/langgraph";
import { afterAll, describe, expect, test } from "vitest";

import { Daemon } from "./daemon.js";

const daemon = await Daemon.start();
afterAll(() => daemon.remove());
const newSaver = () => new CtxvcSaver({ client: daemon.client() });

let threads = 0;
function newThread(rest?: object) {
  const thread_id = `t${threads++}`;
  return { context: `langgraph/${thread_id}`, config: { configurable: { thread_id }, ...rest } };
}

const State = Annotation.Root({ ...MessagesAnnotation.spec, phone: Annotation<string>() });
const ask = (text: string) => ({ messages: [new HumanMessage(text)] });
const texts = (state) => state.messages.map(({ content }) => content);
const echo = ({ messages }) => ({ messages: [new AIMessage(`re: ${messages.at(-1).content}`)] });

function chat(checkpointer, schema = State) {
  return new StateGraph(schema)
    .addNode("echo", echo)
    .addEdge(START, "echo")
    .compile({ checkpointer });
}

async function history(graph, config) {
  const states = [];
  for await (const state of graph.getStateHistory(config)) states.push(state);
  return states;
}

/** Fans out, then waits in a subgraph for an approval. */
function approval(checkpointer) {
  const inner = new StateGraph(State)
    .addNode("draft", () => ({ messages: [new AIMessage("draft")] }))
    .addNode("confirm", () => ({ messages: [new AIMessage(`answer: ${interrupt("ok?")}`)] }))
    .addEdge(START, "draft")
    .addEdge("draft", "confirm")
    .compile();
  return new StateGraph(State)
    .addNode("echo", echo)
    .addNode("inner", inner)
    .addConditionalEdges(START, () => ["a", "b"].map((text) => new Send("echo", ask(text))))
    .addEdge("echo", "inner")
    .compile({ checkpointer });
}

describe.each(["async", "sync", "exit"])("with %s durability", (durability) => {
  test("an interrupt in a subgraph is resumed after a crash, by another saver", async () => {
    const { config } = newThread({ durability });
    const paused = await approval(newSaver()).invoke(ask("go"), config);
    expect(paused.__interrupt__).toMatchObject([{ value: "ok?" }]);
    await daemon.restart();

    const graph = approval(newSaver());
    const { tasks } = await graph.getState(config, { subgraphs: true });
    expect(tasks[0].state.next).toEqual(["confirm"]);
    const done = await graph.invoke(new Command({ resume: "yes" }), config);
    expect(texts(done)).toEqual(["go", "re: a", "re: b", "draft", "answer: yes"]);
  });

  test.each([
    ["a plain", State],
    ["a delta", new StateSchema({ messages: MessagesDeltaValue })],
  ])("forks and edits of %s channel give the history that MemorySaver does", async (_, schema) => {
    async function run(saver: () => object) {
      const { config } = newThread({ durability });
      const graph = chat(saver(), schema);
      for (const text of ["one", "two", "three"]) await graph.invoke(ask(text), config);
      const states = await history(graph, config);
      const old = states.findLast(({ values, next }) => values.messages?.length && !next.length);
      await chat(saver(), schema).invoke(ask("fork"), { ...config, ...old.config });
      const { messages } = await graph.invoke(ask("four"), config);
      const edits = [
        new RemoveMessage({ id: messages[0].id }),
        new AIMessage({ id: messages[1].id, content: "edited" }),
      ];
      await graph.updateState(config, { messages: edits });
      await graph.updateState(states.at(-1).config, undefined, "__copy__");
      await graph.invoke(ask("five"), config);
      return (await history(chat(saver(), schema), config)).map((state) => ({
        texts: texts({ messages: [], ...state.values }),
        next: state.next,
        step: state.metadata.step,
        results: state.tasks.map(({ result }) => result?.messages?.length),
      }));
    }
    const memory = new MemorySaver();
    const expected = await run(() => memory);
    expect(expected.map(({ texts }) => texts)).toContainEqual([
      "edited",
      ...["fork", "re: fork", "four", "re: four"],
    ]);
    expect(await run(newSaver)).toEqual(expected);
  });

  test("a task that finished is not run again when its sibling failed", async () => {
    const { config } = newThread({ durability });
    const runs = { good: 0, flaky: 0 };
    const good = task("good", () => ++runs.good);
    const flaky = task("flaky", () => {
      if (++runs.flaky === 1) throw new Error("not yet");
    });
    const flow = () =>
      entrypoint({ name: "flow", checkpointer: newSaver() }, async () => [
        await good(),
        await flaky(),
      ]);
    await expect(flow().invoke("go", config)).rejects.toThrow("not yet");
    await flow().invoke(null, config);
    expect(runs).toEqual({ good: 1, flaky: 2 });
  });
});

test("one saver carries on across a restart, and after its thread is dropped", async () => {
  const { config, context } = newThread();
  const graph = chat(newSaver());
  await graph.invoke(ask("one"), config);
  await daemon.restart();
  expect(texts(await graph.invoke(ask("two"), config))).toEqual([
    "one",
    "re: one",
    "two",
    "re: two",
  ]);
  daemon.command("drop", context);
  expect(texts(await graph.invoke(ask("three"), config))).toEqual(["three", "re: three"]);
});

test("many threads run at once through a saver that remembers few", async () => {
  const graph = chat(new CtxvcSaver({ client: daemon.client(), cachedThreads: 2 }));
  const chats = Array.from({ length: 20 }, async (_, n) => {
    const { config } = newThread();
    for (const text of [`a${n}`, `b${n}`]) await graph.invoke(ask(text), config);
    const states = await history(chat(newSaver()), config);
    expect(texts(states[0].values)).toEqual([`a${n}`, `re: a${n}`, `b${n}`, `re: b${n}`]);
    expect(states.flatMap(({ tasks }) => tasks.filter(({ result }) => result))).toHaveLength(4);
  });
  await Promise.all(chats);
});

test("log, diff and render show a graph's thread", async () => {
  const { config, context } = newThread();
  const graph = chat(newSaver());
  await graph.invoke(ask("Make it euros."), config);
  await graph.invoke(ask("And email me."), config);

  expect(daemon.command("log", context)).toContain("assistant: re: Make it euros.");
  const { messages } = JSON.parse(daemon.command("diff", context, "main~3", "main", "--json"));
  expect(texts({ messages: messages.added })).toEqual(["And email me.", "re: And email me."]);
  expect(messages.removed).toEqual([]);
  expect(daemon.command("render", context)).toContain("re: And email me.");
});

test("others' facts stay on a thread, and are not in the graph's state", async () => {
  const { config, context } = newThread();
  const graph = chat(newSaver());
  await graph.invoke(ask("one"), config);
  daemon.command("set", context, "currency", "EUR");
  for (const key of ["a", "b", "c"]) daemon.command("set", context, key, "1");
  expect(texts(await graph.invoke(ask("two"), config))).toEqual([
    "one",
    "re: one",
    "two",
    "re: two",
  ]);
  await chat(newSaver()).invoke(ask("three"), config);
  expect(await history(graph, config)).toHaveLength(9);
  expect(daemon.command("get", context, "currency")).toContain("EUR");
  expect((await graph.getState(config)).values).not.toHaveProperty("currency");
});

test("what is forgotten leaves every checkpoint, and the thread goes on", async () => {
  const { config, context } = newThread();
  const phone = "+1 415 555 0132";
  const graph = chat(newSaver());
  await graph.invoke({ ...ask(`Call ${phone}`), phone }, config);
  expect(daemon.holds(phone)).toBe(true);
  daemon.command("forget", context, "phone", "--now");

  const state = await graph.invoke(ask("Thanks"), config);
  expect(state.phone).toBeUndefined();
  expect(texts(state)).toEqual([
    "Call [forgotten]",
    "re: Call [forgotten]",
    "Thanks",
    "re: Thanks",
  ]);
  expect(JSON.stringify(await history(graph, config))).not.toContain(phone);
  expect(daemon.holds(phone)).toBe(false);

  daemon.command("forget", context, "--now");
  expect(texts(await graph.invoke(ask("Hello"), config))).toEqual(["Hello", "re: Hello"]);
});

test("a run that is under way doesn't write a forgotten message back", async () => {
  const { config, context } = newThread({ durability: "sync" });
  const forget = () => void daemon.command("forget", context, "--text", "a secret", "--now");
  const graph = new StateGraph(State)
    .addSequence({ forget, reply: () => ({ messages: [new AIMessage("done")] }) })
    .addEdge(START, "forget")
    .compile({ checkpointer: newSaver() });
  await graph.invoke(ask("It is a secret."), config);
  expect(texts((await graph.getState(config)).values)).toEqual(["It is [forgotten].", "done"]);
});

test("a thread goes on after a text that its checkpoint's id holds by chance is forgotten", async () => {
  const { config, context } = newThread();
  const graph = chat(newSaver());
  await graph.invoke(ask("one"), config);
  const { checkpoint_id } = (await graph.getState(config)).config.configurable;
  daemon.command("forget", context, "--text", checkpoint_id.slice(20, 30));
  expect(texts(await graph.invoke(ask("two"), config))).toHaveLength(4);
  expect(await history(graph, config)).toHaveLength(6);
});

test("set and rollback reach the graph", async () => {
  const { config, context } = newThread();
  const graph = chat(newSaver());
  await graph.invoke(ask("one"), config);
  daemon.command("set", context, "phone", "none");
  daemon.command("tag", context, "first");
  expect((await graph.invoke(ask("two"), config)).phone).toBe("none");
  daemon.command("rollback", context, "first");
  expect(texts(await graph.invoke(ask("three"), config))).toEqual([
    "one",
    "re: one",
    "three",
    "re: three",
  ]);
});

test("a subgraph stores the history once, in its thread's context", async () => {
  const { config, context } = newThread();
  const builder = new StateGraph(State).addNode("agent", chat(undefined)).addEdge(START, "agent");
  const graph = builder.compile({ checkpointer: newSaver() });
  for (let turn = 0; turn < 12; turn++) await graph.invoke(ask(turn ? "zebra" : "okapi"), config);
  const { records, contexts } = await daemon.client().exportMessages({ prefix: context });
  expect(contexts).toHaveLength(1);
  expect(JSON.stringify(records).split("okapi").length).toBeLessThan(14);
});

test("threads are copied from another saver with their interrupts, and go on", async () => {
  const { config, context } = newThread();
  const [source, saver] = [new MemorySaver(), newSaver()];
  const wait = () => ({ messages: [new AIMessage(interrupt("Refund?"))] });
  const build = (checkpointer) =>
    new StateGraph(State).addNode("wait", wait).addEdge(START, "wait").compile({ checkpointer });
  await build(source).invoke(ask("one"), config);
  expect([await saver.copyFrom(source), await saver.copyFrom(source)]).toEqual([2, 0]);
  expect((await daemon.client().review({ context })).interrupts).toMatchObject([
    { value: "Refund?" },
  ]);

  const copy = newThread().config;
  await saver.copyThread(config.configurable.thread_id, copy.configurable.thread_id);
  await saver.prune([copy.configurable.thread_id]);
  expect(await history(build(saver), copy)).toHaveLength(1);
  for (const each of [config, copy]) {
    expect(texts(await build(saver).invoke(new Command({ resume: "yes" }), each))).toEqual([
      "one",
      "yes",
    ]);
  }

  await build(source).invoke(new Command({ resume: "no" }), config);
  await expect(saver.copyFrom(source)).rejects.toThrow("has changed since it was copied");
  expect(texts((await build(saver).getState(config)).values)).toEqual(["one", "yes"]);
});

test("a thread's id can be its context's name", async () => {
  const saver = new CtxvcSaver({ client: daemon.client(), prefix: null });
  await chat(saver).invoke(ask("one"), { configurable: { thread_id: "acme/chat/7" } });
  expect(daemon.command("show", "acme/chat/7")).toContain("re: one");
});

test.each([
  ["a plain", State, 1],
  ["a delta", new StateSchema({ messages: MessagesDeltaValue }), 0],
])("retention takes nothing from %s channel", async (_, schema, trimmed) => {
  const { context, config } = newThread();
  const graph = chat(newSaver(), schema);
  await graph.invoke(ask("dropped"), config);
  daemon.command("drop", context);
  for (const text of ["one", "two"]) await graph.invoke(ask(text), config);
  const retained = await daemon.client().retain({ prefix: context, trim_after: "1us" });
  expect(retained.contexts_trimmed).toBe(trimmed);
  expect(texts(await chat(newSaver(), schema).invoke(ask("three"), config))).toEqual(
    ["one", "two", "three"].flatMap((text) => [text, `re: ${text}`]),
  );
});

test("a delta channel whose history was trimmed after all is refused", async () => {
  const { context, config } = newThread();
  const graph = chat(newSaver(), new StateSchema({ messages: MessagesDeltaValue }));
  for (const text of ["one", "two"]) await graph.invoke(ask(text), config);
  await daemon.client().branch({ context, name: "keep-history", delete: true });
  await daemon.client().retain({ prefix: context, trim_after: "1us" });
  await expect(graph.getState(config)).rejects.toThrow("has lost a checkpoint");
});

test("upkeep jobs and a graph leave each other's work alone", async () => {
  const { context, config } = newThread({ durability: "sync" });
  const client = daemon.client();
  const policy = "compaction: {after: 4, keep: 2}\nanchors: {patterns: {order: 'A-\\d+'}}";
  await client.setPolicy({ context, policy });
  const keys = async () => Object.keys((await client.show({ context })).facts);
  // The jobs commit between two checkpoints of the last run.
  const node = async (state) => {
    if (state.messages.length === 7) {
      await expect.poll(keys, { timeout: 20_000 }).toContain("conversation_summary");
      await expect.poll(keys, { timeout: 20_000 }).toContain("anchor/000000006/0");
    }
    return echo(state);
  };
  const builder = new StateGraph(State).addNode("node", node).addEdge(START, "node");
  const graph = builder.compile({ checkpointer: newSaver() });
  for (const n of [1, 2, 3, 4]) await graph.invoke({ ...ask(`A-${n}`), phone: "p" }, config);
  const { channel_values } = await newSaver().get(config);
  expect(Object.keys(channel_values).sort()).toEqual(["__pregel_tasks", "messages", "phone"]);

  expect(texts(await graph.invoke(ask("more"), config))).toHaveLength(10);
  const { commits } = await client.log({ context });
  expect(commits.filter(({ summary }) => /unset (anchor|conv)/.test(summary))).toEqual([]);
  expect((await client.render({ context })).text).toContain("A-1");
  const states = await history(graph, config);
  expect(states).toHaveLength(15);
  for (const state of states) {
    expect((await chat(newSaver()).getState(state.config)).values).toEqual(state.values);
  }
}, 60_000);
