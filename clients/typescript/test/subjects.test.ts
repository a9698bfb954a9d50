import { HumanMessage } from "@langchain/core/messages";
import { Annotation, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { CtxvcSaver } from "ctxvc/langgraph";
import { expect, onTestFinished, test } from "vitest";

import { Daemon } from "./daemon.js";

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  notes: Annotation<string[]>({ reducer: (a, b) => a.concat(b), default: () => [] }),
});
const ask = (text: string) => ({ messages: [new HumanMessage(text)] });

/** A graph whose subgraph copies each message into a channel, on a store of its own. */
async function start() {
  const daemon = await Daemon.start();
  onTestFinished(() => daemon.remove());
  const client = daemon.client();
  const inner = new StateGraph(State)
    .addNode("note", ({ messages }) => ({ notes: [messages.at(-1).text] }))
    .addEdge(START, "note")
    .compile();
  const graph = new StateGraph(State)
    .addNode("inner", inner)
    .addEdge(START, "inner")
    .compile({ checkpointer: new CtxvcSaver({ client, subjectKey: "user_id" }) });
  const names = async (request = {}) => (await client.ls(request)).contexts.map(({ name }) => name);
  return { client, graph, names };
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

test("an export from a shared thread has nothing of the other user", async () => {
  const { client, graph } = await start();
  for (const user_id of ["kim", "lee"]) {
    await graph.invoke(ask(`${user_id}-secret`), { configurable: { thread_id: "team", user_id } });
  }
  for (const [subject, other] of [
    ["kim", "lee"],
    ["lee", "kim"],
  ]) {
    const exported = JSON.stringify((await client.exportMessages({ subject })).records);
    expect(exported).toContain(`${subject}-secret`);
    expect(exported).not.toContain(`${other}-secret`);
  }
});

test("an id that is an object is refused, and nothing is stored", async () => {
  const { graph, names } = await start();
  const configurable = { thread_id: "t", user_id: { id: 17 } };
  await expect(graph.invoke(ask("Hello."), { configurable })).rejects.toThrow("'user_id'");
  expect(await names()).toEqual([]);
});
