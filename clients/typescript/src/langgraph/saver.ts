import { isDeepStrictEqual } from "node:util";

import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  TASKS,
  getCheckpointId,
  isDeltaSnapshot,
  maxChannelVersion,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  type PendingWrite,
} from "@langchain/langgraph-checkpoint";

import { Client } from "../client.js";
import { InvalidError, ifNotFound } from "../errors.js";
import type { Json, JsonObject } from "../json.js";
import { same } from "./changes.js";
import { Decoder, MessageEncoder, encode } from "./codec.js";
import { countCuts, messagesWithCuts, withCuts } from "./cuts.js";
import type { Checkpointed } from "./head.js";
import { History } from "./history.js";
import { contextOf, placeOf, type Place } from "./names.js";
import {
  checkpointOf,
  metadataOf,
  recordOf,
  standingWrites,
  type Entry,
  type TaskWrites,
} from "./record.js";
import { Sightings } from "./sightings.js";
import { carry, subjectIn } from "./subjects.js";
import { Thread, type Stored } from "./thread.js";

export interface SaverOptions {
  /** By default a new one, which finds the daemon as the command does. */
  client?: Client;
  /** What the names of the threads' contexts start with. `langgraph` by default. */
  prefix?: string;
  /** The channel that is stored as the context's messages. `messages` by default. */
  messagesChannel?: string;
  /** How many idle threads keep their latest state in memory. 128 by default. */
  cachedThreads?: number;
  /** The key in a run's `context`, `configurable` or `metadata` that says whom it is about. */
  subjectKey?: string;
}

/**
 * A LangGraph checkpointer that makes a commit of what each checkpoint changed. Any number of
 * savers, in any number of processes, may share a thread.
 */
export class CtxvcSaver extends BaseCheckpointSaver {
  readonly client: Client;
  readonly #prefix: string;
  readonly #messagesChannel: string;
  readonly #cachedThreads: number;
  readonly #subjectKey: string | undefined;
  readonly #messageEncoder = new MessageEncoder();
  readonly #sightings = new Sightings();
  /** By context, the least recently used first. */
  readonly #threads = new Map<string, Thread>();

  constructor(options: SaverOptions = {}) {
    super();
    this.client = options.client ?? new Client();
    this.#prefix = (options.prefix ?? "langgraph").replace(/\/+$/, "");
    if (this.#prefix === "") throw new InvalidError("the saver's prefix can't be empty");
    this.#messagesChannel = options.messagesChannel ?? "messages";
    this.#cachedThreads = options.cachedThreads ?? 128;
    this.#subjectKey = options.subjectKey;
  }

  /** The name of a thread's context, for the client and the command. */
  contextOf(threadId: string, namespace = ""): string {
    const configurable = { thread_id: threadId, checkpoint_ns: namespace };
    return contextOf(this.#prefix, placeIn({ configurable }));
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    if (config.configurable?.thread_id === undefined) return undefined;
    const place = placeIn(config);
    const id = getCheckpointId(config);
    const subject = subjectIn(config, this.#subjectKey);
    const thread = this.#thread(place);
    const entry = id === "" ? undefined : await thread.find(id);
    const stored = await (id === "" ? thread.latest() : entry && thread.read(entry));
    const tuple = await this.#tuple(place, stored);
    carry(subject, tuple?.parentConfig);
    return tuple;
  }

  /** The base class takes a missing ancestor for the thread's start, and would load too little. */
  override getDeltaChannelHistory(
    ...[options]: Parameters<BaseCheckpointSaver["getDeltaChannelHistory"]>
  ): ReturnType<BaseCheckpointSaver["getDeltaChannelHistory"]> {
    const getTuple = async (config: RunnableConfig) => {
      const tuple = await this.getTuple(config);
      if (tuple !== undefined || config === options.config) return tuple;
      throw new InvalidError(
        `${contextOf(this.#prefix, placeIn(config))} has lost a checkpoint that its delta ` +
          "channels are rebuilt from; restore it from a backup, or delete the thread",
      );
    };
    return super.getDeltaChannelHistory.call({ getTuple }, options);
  }

  async *list(
    config: RunnableConfig,
    options: CheckpointListOptions = {},
  ): AsyncGenerator<CheckpointTuple> {
    const { limit = Infinity } = options;
    if (limit <= 0) return;
    const places = await this.#places(config);
    const sources = places.map((place) => this.#matches(place, getCheckpointId(config), options));
    let count = 0;
    for await (const [place, entry] of sources.length === 1
      ? sources[0]!
      : merged(sources, limit)) {
      const tuple = await this.#tuple(place, await this.#thread(place).read(entry));
      if (tuple) yield tuple;
      if (++count >= limit) return;
    }
  }

  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const place = placeIn(config);
    const up = getCheckpointId(config) || undefined;
    // With no parent, only the new channels have values, unless it is a copy of a first checkpoint.
    const carries = up !== undefined || metadata.source === "fork";
    const values = Object.entries(checkpoint.channel_values).filter(
      ([channel]) => carries || Object.hasOwn(newVersions, channel),
    );
    const fields = { up, ...recordOf(checkpoint, metadata) };
    const { id, cv } = fields;

    const thread = this.#threadToWrite(place);
    const outerId = (metadata.parents as Record<string, string> | undefined)?.[""];
    if (place.checkpoint_ns !== "" && outerId !== undefined && up === undefined) {
      await thread.refuseIfGone(this.#thread({ ...place, checkpoint_ns: "" }), outerId, id);
    }
    const subject = subjectIn(config, this.#subjectKey);
    await thread.put(id, up, subject, (parent) => {
      const before = parent?.record.cv ?? {};
      const unchanged = (channel: string) =>
        !Object.hasOwn(newVersions, channel) &&
        Object.hasOwn(before, channel) &&
        same(before[channel], cv[channel]);
      // `updateState` has only just read the thread, so what it changes is meant.
      const mayBeStale = metadata.source !== "update";
      const { facts, messages, k } = this.#encodeChannels(values, parent, unchanged, mayBeStale);
      return { facts, messages: messages ?? [], record: { ...fields, ms: messages && 1, k } };
    });
    if ("counters_since_delta_snapshot" in metadata) await thread.keepHistory();
    return configOf(place, id);
  }

  async putWrites(
    config: RunnableConfig,
    writes: PendingWrite[],
    taskId: string,
    taskPath = "",
  ): Promise<void> {
    const place = placeIn(config);
    const id = getCheckpointId(config);
    if (id === "") throw new InvalidError("putWrites needs a checkpoint_id in `configurable`");
    const encoded: TaskWrites[2] = writes.map(([channel, value]) => [channel, encode(value)]);
    const subject = subjectIn(config, this.#subjectKey);
    await this.#threadToWrite(place).putWrites(id, [taskId, taskPath, encoded], subject);
  }

  /**
   * Drops the thread's contexts, and returns once they are off the disk. On PostgreSQL, bytes can
   * stay in free space and the WAL: see docs/postgres.md.
   */
  async deleteThread(threadId: string): Promise<void> {
    // A subgraph may have started meanwhile. None can once the outer graph's context has gone.
    for (let pass = 0; pass < 2; pass++) {
      for (const place of await this.#places({ configurable: { thread_id: threadId } })) {
        const context = contextOf(this.#prefix, place);
        await this.client.drop({ context }).catch(ifNotFound);
        this.#threads.delete(context);
      }
    }
  }

  /** What was forgotten in the parent stays so. */
  #encodeChannels(
    values: [string, unknown][],
    parent: Checkpointed | undefined,
    unchanged: (name: string) => boolean,
    mayBeStale: boolean,
  ) {
    const facts = new Map<string, Json>();
    let messages: readonly JsonObject[] | undefined;
    let k: Record<string, number> | undefined;
    for (const [channel, value] of values) {
      if (channel === this.#messagesChannel) {
        if (unchanged(channel) && parent?.record.ms) {
          messages = parent.messages;
        } else {
          const own = this.#messageEncoder.encode(value, parent?.messages);
          messages = own && parent && mayBeStale ? messagesWithCuts(parent.messages, own) : own;
        }
        if (messages) continue;
      }
      const held = parent?.facts.get(channel);
      const kept = unchanged(channel) && !isDeltaSnapshot(value);
      const cuts = countCuts(held);
      if (kept && cuts === 0) {
        // If the parent lacks it, it was forgotten whole.
        if (held !== undefined) facts.set(channel, held);
        continue;
      }
      const own = encode(value);
      const seen = countCuts(own);
      if (seen > 0) (k ??= {})[channel] = seen;
      const stale = mayBeStale && cuts > (parent?.record.k?.[channel] ?? 0);
      facts.set(channel, kept ? held! : stale ? withCuts(held, own) : own);
    }
    return { facts, messages, k };
  }

  async #tuple(place: Place, stored: Stored | undefined): Promise<CheckpointTuple | undefined> {
    if (!stored) return undefined;
    const { record, facts, messages } = stored;
    const { id, up, v } = record;
    const sends = v < 4 && up !== undefined ? await this.#sendsOf(place, up) : undefined;

    return Decoder.run((decoder) => {
      const values = new Map([...facts].map(([channel, value]) => [channel, decoder.value(value)]));
      if (record.ms) values.set(this.#messagesChannel, messages.map(decoder.message));
      const checkpoint = checkpointOf(record);
      if (sends) {
        const all = Object.values(checkpoint.channel_versions);
        values.set(TASKS, decoder.value(sends));
        checkpoint.channel_versions[TASKS] = all.length > 0 ? maxChannelVersion(...all) : 1;
      }
      return {
        config: configOf(place, id),
        ...(up !== undefined && { parentConfig: configOf(place, up) }),
        checkpoint: { ...checkpoint, channel_values: Object.fromEntries(values) },
        metadata: metadataOf(record, decoder),
        pendingWrites: decoder.value(standingWrites(stored.writes)) as CheckpointPendingWrite[],
      };
    });
  }

  /** Before format 4, the tasks that a checkpoint starts with are among its parent's writes. */
  async #sendsOf(place: Place, parentId: string): Promise<Json[]> {
    const thread = this.#thread(place);
    const parent = await thread.find(parentId);
    const writes = standingWrites(parent ? await thread.writesOf(parent) : []);
    return writes.filter(([, channel]) => channel === TASKS).map(([, , value]) => value);
  }

  /** The threads and namespaces that a config covers; one that it leaves out means all. */
  async #places(config: RunnableConfig): Promise<Place[]> {
    const { thread_id, checkpoint_ns } = (config.configurable ?? {}) as Partial<Place>;
    if (thread_id !== undefined && checkpoint_ns !== undefined) return [placeIn(config)];
    const prefix = thread_id === undefined ? this.#prefix : this.contextOf(thread_id);
    const { contexts } = await this.client.ls({ prefix });
    return contexts
      .flatMap(({ name }) => placeOf(this.#prefix, name) ?? [])
      .filter((place) => checkpoint_ns === undefined || place.checkpoint_ns === checkpoint_ns);
  }

  async *#matches(place: Place, onlyId: string, options: CheckpointListOptions): Matches {
    const history = new History(this.client, contextOf(this.#prefix, place));
    const before = options.before ? getCheckpointId(options.before) : "";
    const filter = Object.entries(options.filter ?? {});
    const seen = new Set<string>();
    for await (const entry of onlyId === "" ? history.entries() : [await history.find(onlyId)]) {
      if (!entry) continue;
      const { id } = entry.record;
      if (seen.has(id) || (before !== "" && id >= before)) continue;
      seen.add(id);
      const metadata: Record<string, unknown> = await Decoder.run((decoder) =>
        metadataOf(entry.record, decoder),
      );
      if (filter.every(([key, value]) => isDeepStrictEqual(metadata[key], value))) {
        yield [place, entry];
      }
    }
  }

  #threadToWrite(place: Place): Thread {
    const branch = this.client.branchOf(this.contextOf(place.thread_id));
    if (branch !== "main" && this.client.branchOf(contextOf(this.#prefix, place)) === "main") {
      throw new InvalidError(
        `a subgraph's checkpoints are in a context of their own, which the branch ${branch} ` +
          "doesn't cover; run the graph outside the sandbox, or compile the subgraph with " +
          "checkpointer: false",
      );
    }
    return this.#thread(place);
  }

  #thread(place: Place): Thread {
    const context = contextOf(this.#prefix, place);
    const thread = this.#threads.get(context) ?? new Thread(this.client, this.#sightings, context);
    this.#threads.delete(context);
    for (const [name, other] of this.#threads) {
      if (this.#threads.size < this.#cachedThreads) break;
      if (other.idle) this.#threads.delete(name);
    }
    this.#threads.set(context, thread);
    return thread;
  }
}

type Matches = AsyncGenerator<[Place, Entry], void>;

/** The first `limit` of each source together, the greatest id first. */
async function* merged(sources: Matches[], limit: number): Matches {
  const all: [Place, Entry][] = [];
  for (const source of sources) {
    const start = all.length;
    for await (const match of source) if (all.push(match) - start >= limit) break;
  }
  yield* all.sort(([, a], [, b]) => (a.record.id < b.record.id ? 1 : -1));
}

function placeIn(config: RunnableConfig): Place {
  const { thread_id, checkpoint_ns } = (config.configurable ?? {}) as Record<string, unknown>;
  if ((typeof thread_id !== "string" && typeof thread_id !== "number") || thread_id === "") {
    throw new InvalidError('the saver needs a thread: pass { configurable: { thread_id: "..." } }');
  }
  return { thread_id: String(thread_id), checkpoint_ns: (checkpoint_ns ?? "") as string };
}

function configOf(place: Place, checkpointId: string): RunnableConfig {
  return { configurable: { ...place, checkpoint_id: checkpointId } };
}
