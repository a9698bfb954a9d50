import assert from "node:assert/strict";
import { Buffer } from "node:buffer";

import { coerceMessageLikeToMessage } from "@langchain/core/messages";
import {
  MessagesAnnotation,
  MessagesDeltaValue,
  START,
  StateGraph,
  StateSchema,
} from "@langchain/langgraph";
import { CtxvcSaver } from "ctxvc/langgraph";

import { Daemon } from "../test/daemon.js";
import { openPostgres, openSqlite, startPostgres } from "./peers/index.js";
import { median, timed } from "./workload.js";

async function openCtxvc(...flags) {
  const daemon = await Daemon.start(...flags);
  return {
    saver: () => new CtxvcSaver({ client: daemon.client() }),
    restart: () => daemon.restart(),
    diskBytes: async () => (await daemon.client().gc()).bytes_after,
    remove: () => daemon.remove(),
  };
}

const defaults = { schema: MessagesAnnotation };
const exit = { ...defaults, durability: "exit" };
const best = { schema: new StateSchema({ messages: MessagesDeltaValue }), durability: "exit" };
/** At their defaults the peers store the whole list at each step, so their disk is quadratic. */
const capped = { ...defaults, maxMessages: 1000 };

export const SETUPS = {
  ctxvc: { open: openCtxvc, ...defaults },
  "ctxvc, exit": { open: openCtxvc, ...exit },
  PostgreSQL: { open: openPostgres, ...capped },
  "PostgreSQL, delta and exit": { open: openPostgres, ...best },
  SQLite: { open: openSqlite, ...capped },
  "SQLite, delta and exit": { open: openSqlite, ...best },
};

/** Adds up the time during which any call to the saver is under way. */
function clock(saver) {
  const total = { ms: 0 };
  let [calls, since] = [0, 0];
  for (const name of ["getTuple", "put", "putWrites", "getDeltaChannelHistory"]) {
    const method = saver[name].bind(saver);
    saver[name] = async (...given) => {
      if (calls++ === 0) since = performance.now();
      try {
        return await method(...given);
      } finally {
        if (--calls === 0) total.ms += performance.now() - since;
      }
    };
  }
  return total;
}

/** A turn's input is what comes before an assistant's message, and its one node returns that. */
function* turnsOf(messages) {
  let start = 0;
  for (const [at, { role }] of messages.entries()) {
    if (role !== "assistant" || at === start) continue;
    yield messages.slice(start, at + 1);
    start = at + 1;
  }
}

const toLangChain = (message) =>
  coerceMessageLikeToMessage({ ...message, content: message.content ?? "" });
const contents = (messages) => messages.map(({ content }) => content ?? "");

/** Plays the threads through a graph, and stops early if that takes more than `budgetMs`. */
export async function measureSaver({ open, schema, durability }, threads, budgetMs) {
  const store = await open();
  let reply;
  const compile = (checkpointer) =>
    new StateGraph(schema)
      .addNode("model", () => ({ messages: [reply] }))
      .addEdge(START, "model")
      .compile({ checkpointer });
  try {
    const saver = store.saver();
    const inSaver = clock(saver);
    const graph = compile(saver);
    const deadline = performance.now() + budgetMs;
    const [turnMs, saverMs, played] = [[], [], []];
    let old;
    for (const [number, thread] of threads.entries()) {
      const config = { configurable: { thread_id: `t${number}` }, durability };
      const said = [];
      let state = { messages: [] };
      for (const turn of turnsOf(thread)) {
        if (performance.now() > deadline) break;
        const messages = turn.map(toLangChain);
        reply = messages.pop();
        inSaver.ms = 0;
        const [ms, result] = await timed(() => graph.invoke({ messages }, config));
        turnMs.push(ms);
        saverMs.push(inSaver.ms);
        state = result;
        said.push(...turn);
        if (threads.length === 1 && !old && said.length >= 0.9 * thread.length) {
          old = { config: (await graph.getState(config)).config, said: [...said] };
        }
      }
      assert.deepEqual(contents(state.messages), contents(said));
      played.push(...said);
    }

    const raw = played.reduce(
      (sum, message) => sum + Buffer.byteLength(JSON.stringify(message)),
      0,
    );
    // Of one long thread, the turns that count are those at its full length.
    const typical = (times) => median(threads.length === 1 ? times.slice(-50) : times);
    return {
      messages: played.length,
      turn_ms: typical(turnMs),
      saver_ms: typical(saverMs),
      disk_ratio: (await store.diskBytes()) / raw,
      ...(old && { old_read_ms: await measureOldRead(store, compile, old) }),
    };
  } finally {
    await store.remove();
  }
}

/** From a store that was just restarted, through a new saver that has only connected. */
async function measureOldRead(store, compile, { config, said }) {
  const times = [];
  for (let round = 0; round < 5; round++) {
    await store.restart();
    const graph = compile(store.saver());
    await graph.getState({ configurable: { thread_id: "absent" } });
    const [ms, state] = await timed(() => graph.getState(config));
    assert.deepEqual(contents(state.values.messages), contents(said));
    times.push(ms);
  }
  return median(times);
}

/**
 * ctxvc and LangGraph's saver on one PostgreSQL server, both at their defaults. Each round plays a
 * share of the threads through both, and they take it in turns to go first.
 */
export async function measureOnOneServer(threads, budgetMs) {
  const rounds = Math.min(5, threads.length);
  const server = await startPostgres();
  const ours = async () => openCtxvc("--postgres", (await server.createDatabase()).url);
  const contenders = [ours, () => openPostgres(server)].map((open) => ({ open, times: [] }));
  try {
    for (let round = 0; round < rounds; round++) {
      const share = threads.filter((_, number) => number % rounds === round);
      for (const { open, times } of round % 2 ? [...contenders].reverse() : contenders) {
        times.push((await measureSaver({ open, ...defaults }, share, budgetMs / rounds)).saver_ms);
      }
    }
  } finally {
    await server.remove();
  }
  const [ctxvc_ms, langgraph_ms] = contenders.map(({ times }) => median(times));
  return { ctxvc_ms, langgraph_ms, times_faster: langgraph_ms / ctxvc_ms, goal: 2 };
}
