// The graphs of the threads in `threads/`, which released savers wrote.
// `node test/stored-threads.js FOLDER` writes a new fixture with the present saver.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  MessagesAnnotation,
  MessagesDeltaValue,
  START,
  Send,
  StateGraph,
  StateSchema,
  interrupt,
} from "@langchain/langgraph";
import { CtxvcSaver } from "ctxvc/langgraph";

import { Daemon } from "./daemon.js";

export const orders = { configurable: { thread_id: "orders/7" } };
export const deltas = { configurable: { thread_id: "deltas" } };
export const ask = (text) => ({ messages: [new HumanMessage(text)] });

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  parts: Annotation({ reducer: (a, b) => [...a, ...b], default: () => [] }),
  quote: Annotation(),
});

export function orderGraph(client) {
  const plan = ({ messages }) => ({
    messages: [
      new AIMessage({
        content: "",
        tool_calls: [{ name: "look_up", args: { n: messages.length }, id: "call-1" }],
      }),
      new ToolMessage({ content: "ok", tool_call_id: "call-1" }),
    ],
    quote: { price: 12.5, colours: new Set(["red"]), raw: new Uint8Array([255, 0]) },
  });
  const review = new StateGraph(MessagesAnnotation)
    .addNode("approve", () => ({
      messages: [new AIMessage(`approved by ${interrupt("Who approves?")}`)],
    }))
    .addEdge(START, "approve")
    .compile();
  return new StateGraph(State)
    .addNode("plan", plan)
    .addNode("part", ({ n }) => ({ parts: [n] }))
    .addNode("review", review)
    .addEdge(START, "plan")
    .addConditionalEdges("plan", () => [0, 1].map((n) => new Send("part", { n })))
    .addEdge("part", "review")
    .compile({ checkpointer: new CtxvcSaver({ client }) });
}

export function deltaGraph(client) {
  return new StateGraph(new StateSchema({ messages: MessagesDeltaValue }))
    .addNode("echo", ({ messages }) => ({ messages: [new AIMessage(`re: ${messages.length}`)] }))
    .addEdge(START, "echo")
    .compile({ checkpointer: new CtxvcSaver({ client }) });
}

// Without the fields that later versions of LangChain may add to a message.
function plain(key, value) {
  if (key === "messages") return value.map((each) => [each.type, each.content, each.tool_calls]);
  return value instanceof Set || value instanceof Uint8Array
    ? [value.constructor.name, ...value]
    : value;
}

export async function recordOf(client) {
  let record = "";
  for (const [graph, thread] of [
    [orderGraph(client), orders],
    [deltaGraph(client), deltas],
  ]) {
    for await (const state of graph.getStateHistory(thread)) {
      const ids = [state.config, state.parentConfig].map((it) => it?.configurable.checkpoint_id);
      const asked = state.tasks.flatMap((task) => task.interrupts.map(({ value }) => value));
      const line = [ids, state.metadata.step, state.next, asked, state.values];
      record += JSON.stringify(line, plain) + "\n";
    }
  }
  return record;
}

async function writeFixture(folder) {
  mkdirSync(folder);
  const daemon = await Daemon.start();
  const client = daemon.client();
  const graph = orderGraph(client);
  await graph.invoke(ask("Order a kettle. Ring 555-0100-77."), orders);
  await graph.invoke(new Command({ resume: "the desk" }), orders);
  const fork = (await graph.getState(orders)).config;
  await graph.invoke(ask("This turn is abandoned."), orders);
  await graph.updateState(fork, { parts: ["forked"] }, "review");
  await graph.invoke(ask("And a teapot. 好"), orders);
  for (const text of ["one", "two"]) await deltaGraph(client).invoke(ask(text), deltas);
  await client.forget({ prefix: "langgraph", text: "555-0100-77", now: true });
  for (const [number, { name }] of (await client.ls({})).contexts.entries()) {
    daemon.command("bundle", name, join(folder, `${number}.bundle`));
  }
  writeFileSync(join(folder, "record.txt"), await recordOf(client));
  await daemon.remove();
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await writeFixture(process.argv[2]);
