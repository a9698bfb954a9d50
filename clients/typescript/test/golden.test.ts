// The layout that both languages share. clients/golden/README.md describes the files.
import { readFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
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

const golden = (name: string) => fileURLToPath(new URL(`../../golden/${name}`, import.meta.url));
const config = { configurable: { thread_id: "t" } };
const context = "langgraph/t";
const profile = { name: "Zoë", $: [1, 2.5, null, true], nested: { a: [] } };
const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  profile: Annotation<object>(),
  notes: Annotation<string[]>({ reducer: (a, b) => a.concat(b), default: () => [] }),
});

async function start() {
  const daemon = await Daemon.start();
  onTestFinished(() => daemon.remove());
  const tool_calls = [{ name: "look_up", args: { order: 7 }, id: "call", type: "tool_call" }];
  const graph = new StateGraph(State)
    .addNode("plan", () => ({
      messages: [
        new AIMessage({ content: "", tool_calls, id: "2" }),
        new ToolMessage({ content: "found", tool_call_id: "call", id: "3" }),
      ],
      notes: ["planned"],
    }))
    .addNode("approve", () => ({
      messages: [new AIMessage({ content: interrupt({ refund: 5 }), id: "4" })],
      notes: ["approved"],
    }))
    .addEdge(START, "plan")
    .addEdge("plan", "approve")
    .compile({ checkpointer: new CtxvcSaver({ client: daemon.client() }) });
  return { daemon, client: daemon.client(), graph };
}

test("a run stores the golden state", async () => {
  const { daemon, client, graph } = await start();
  await graph.invoke(
    { messages: [new HumanMessage({ content: "Refund?", id: "1" })], profile },
    config,
  );
  if (process.env.WRITE_GOLDEN) {
    rmSync(golden("typescript.bundle"), { force: true });
    daemon.command("bundle", context, golden("typescript.bundle"));
  }
  const { messages, bodies, values } = await client.getCheckpoint({ context });
  expect({
    messages: messages.map((number) => bodies[number]),
    values,
    interrupts: (await client.review({ context })).interrupts.map(({ value }) => value),
  }).toMatchObject(JSON.parse(readFileSync(golden("state.json"), "utf8")));
});

test.each(["python", "typescript"])("a thread of %s goes on", async (language) => {
  const { daemon, client, graph } = await start();
  daemon.command("unbundle", golden(`${language}.bundle`));
  expect((await client.review({ context })).interrupts).toMatchObject([{ value: { refund: 5 } }]);
  const values = await graph.invoke(new Command({ resume: "yes" }), config);
  expect(values.messages.map(({ content }) => content)).toEqual(["Refund?", "", "found", "yes"]);
  expect(values.messages[1].tool_calls[0].args).toEqual({ order: 7 });
  expect([values.profile, values.notes]).toEqual([profile, ["planned", "approved"]]);
  expect((await client.diff({ context, from: "main~1" })).messages.added).toHaveLength(1);
});
