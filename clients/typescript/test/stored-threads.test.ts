// Threads that released savers wrote. Every later saver must read them, and go on from them.
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { Command } from "@langchain/langgraph";
import { afterAll, describe, expect, test } from "vitest";

import { Daemon } from "./daemon.js";
import { ask, deltaGraph, deltas, orderGraph, orders, recordOf } from "./stored-threads.js";

const fixtures = fileURLToPath(new URL("threads", import.meta.url));
const texts = (state) => state.values.messages.map(({ content }) => content);

describe.each(readdirSync(fixtures))("%s", async (name) => {
  const daemon = await Daemon.start();
  afterAll(() => daemon.remove());
  for (const file of readdirSync(join(fixtures, name))) {
    if (file.endsWith(".bundle")) daemon.command("unbundle", join(fixtures, name, file));
  }

  test("reads as recorded", async () => {
    const recorded = readFileSync(join(fixtures, name, "record.txt"), "utf8");
    expect(await recordOf(daemon.client())).toBe(recorded);
  });

  test("the waiting subgraph is resumed, and the thread goes on", async () => {
    const graph = orderGraph(daemon.client());
    const before = await graph.getState(orders);
    await graph.invoke(new Command({ resume: "the night desk" }), orders);
    await graph.invoke(ask("That is all."), orders);

    const after = await orderGraph(daemon.client()).getState(orders);
    const added = ["approved by the night desk", "That is all.", "", "ok"];
    expect(texts(after)).toEqual([...texts(before), ...added]);
    expect(after.values.parts).toEqual([...before.values.parts, 0, 1]);
  });

  test("a thread with a delta channel goes on", async () => {
    await deltaGraph(daemon.client()).invoke(ask("three"), deltas);
    const state = await deltaGraph(daemon.client()).getState(deltas);
    expect(texts(state)).toEqual(["one", "re: 1", "two", "re: 3", "three", "re: 5"]);
  });
});
