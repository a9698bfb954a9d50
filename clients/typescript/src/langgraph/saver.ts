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
import type { CheckpointHeading } from "../types.js";
import { Decoder, MessageEncoder, encode } from "./codec.js";
import { IS_COPY, copyThreads, versionNumber } from "./copying.js";
import { contextOf, threadOf, type Place } from "./names.js";
import { Sightings } from "./sightings.js";
import { carried, subjectIn } from "./subjects.js";
import { Thread, type Setting } from "./thread.js";

const PAGE = 64;

export interface SaverOptions {
  /** By default a new one, which finds the daemon as the command does. */
  client?: Client;
  /**
   * What the names of the threads' contexts start with. `langgraph` by default. With `null`, a
   * thread's id is its context's whole name.
   */
  prefix?: string | null;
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
export class CtxvcSaver extends BaseCheckpointSaver<number | string> {
  readonly client: Client;
  readonly #prefix: string | null;
  readonly #cachedThreads: number;
  readonly #subjectKey: string | undefined;
  readonly #setting: Setting;
  /** By context, the least recently used first. */
  readonly #threads = new Map<string, Thread>();

  constructor(options: SaverOptions = {}) {
    super();
    const { prefix = "langgraph", messagesChannel = "messages" } = options;
    this.client = options.client ?? new Client();
    this.#prefix = prefix === null ? null : prefix.replace(/\/+$/, "");
    if (this.#prefix === "") throw new InvalidError("the saver's prefix can't be empty");
    this.#cachedThreads = options.cachedThreads ?? 128;
    this.#subjectKey = options.subjectKey;
    const [sightings, encoder] = [new Sightings(), new MessageEncoder()];
    this.#setting = { client: this.client, sightings, encoder, messagesChannel };
  }

  /** The name of a thread's context, for the client and the command. */
  contextOf(threadId: string): string {
    return contextOf(this.#prefix, placeIn({ configurable: { thread_id: threadId } }).thread_id);
  }

  /** A thread from another saver may have versions that are texts, which must stay comparable. */
  override getNextVersion(current: number | string | undefined): number | string {
    if (typeof current !== "string") return (current ?? 0) + 1;
    return String(versionNumber(current) + 1).padStart(32, "0");
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    if (config.configurable?.thread_id === undefined) return undefined;
    const subject = subjectIn(config, this.#subjectKey);
    return this.#load(placeIn(config), getCheckpointId(config) || undefined, subject);
  }

  /** The base class takes a missing ancestor for the thread's start, and would load too little. */
  override getDeltaChannelHistory(
    ...[options]: Parameters<BaseCheckpointSaver["getDeltaChannelHistory"]>
  ): ReturnType<BaseCheckpointSaver["getDeltaChannelHistory"]> {
    const getTuple = async (config: RunnableConfig) => {
      const tuple = await this.getTuple(config);
      if (tuple !== undefined || config === options.config) return tuple;
      throw new InvalidError(
        `${this.contextOf(placeIn(config).thread_id)} has lost a checkpoint that its delta ` +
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
    const subject = subjectIn(config, this.#subjectKey);
    const { thread_id, checkpoint_ns } = (config.configurable ?? {}) as Partial<Place>;
    const contexts: [string, string][] =
      thread_id !== undefined && checkpoint_ns !== undefined
        ? [[this.contextOf(thread_id), placeIn(config).thread_id]]
        : await this.#contexts(thread_id);
    const sources = contexts.map((each) => this.#matches(each, config, options));
    let count = 0;
    for await (const [place, id] of sources.length === 1 ? sources[0]! : merged(sources, limit)) {
      const tuple = await this.#load(place, id, subject);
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
    const parent = getCheckpointId(config) || undefined;
    const { id, channel_values, ...fields } = checkpoint;
    // With no parent, only the new channels have values, unless it is a copy of a first checkpoint.
    const carries = parent !== undefined || metadata.source === "fork";
    const subject = subjectIn(config, this.#subjectKey);
    await this.#thread(place).put({
      heading: {
        ns: place.checkpoint_ns,
        id,
        parent,
        fields: encode(fields),
        metadata: encode(metadata),
      },
      outer: (metadata.parents as Record<string, string> | undefined)?.[""],
      values: Object.entries(channel_values).filter(
        ([channel]) => carries || Object.hasOwn(newVersions, channel),
      ),
      isChanged: (channel) =>
        Object.hasOwn(newVersions, channel) ||
        !Object.hasOwn(fields.channel_versions, channel) ||
        isDeltaSnapshot(channel_values[channel]),
      subject,
      isCopy: config.configurable?.[IS_COPY] === true,
    });
    return configOf(place, id, subject);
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
    const subject = subjectIn(config, this.#subjectKey);
    const ns = place.checkpoint_ns;
    await this.#thread(place).putWrites({ ns, id, subject }, [taskId, taskPath], writes);
  }

  /** Erases the thread, with its subgraphs, from the disk. */
  async deleteThread(threadId: string): Promise<void> {
    for (const [context] of await this.#contexts(threadId)) {
      await this.client.drop({ context }).catch(ifNotFound);
      this.#threads.delete(context);
    }
  }

  async copyThread(sourceThreadId: string, targetThreadId: string): Promise<void> {
    for (const [context] of await this.#contexts(sourceThreadId)) {
      await this.client.copyThread({ context, target: this.contextOf(targetThreadId) });
    }
  }

  /** Erases the threads' earlier checkpoints. */
  async prune(threadIds: string[]): Promise<void> {
    for (const threadId of threadIds) {
      for (const [context] of await this.#contexts(threadId)) {
        await this.client.removeCheckpoints({ context, keep_latest: true });
      }
    }
  }

  /** Takes the runs' checkpoints out of every thread. They stay in the contexts' history. */
  async deleteForRuns(runs: string[]): Promise<void> {
    for (const [context] of runs.length > 0 ? await this.#contexts(undefined) : []) {
      await this.client.removeCheckpoints({ context, runs });
    }
  }

  /**
   * Copies these threads, or all, from another saver, with their history and interrupts. A second
   * call copies only what is missing. Returns how many checkpoints it has copied.
   */
  copyFrom(source: BaseCheckpointSaver<number | string>, threadIds?: string[]): Promise<number> {
    return copyThreads(source, this, threadIds);
  }

  async #load(
    place: Place,
    id: string | undefined,
    subject: string | undefined,
  ): Promise<CheckpointTuple | undefined> {
    const loaded = await this.#thread(place).load(place.checkpoint_ns, id);
    if (!loaded) return undefined;
    const { found, messages } = loaded;
    const { heading } = found;
    const { parent } = heading;
    const isOld = ((heading.fields as JsonObject).v as number) < 4;
    const sends = isOld && parent !== undefined ? await this.#sendsOf(place, parent) : undefined;

    return Decoder.run((decoder) => {
      const checkpoint = { ...(decoder.value(heading.fields) as Checkpoint), id: heading.id };
      const values = new Map(
        Object.entries(found.values as JsonObject).map(([name, it]) => [name, decoder.value(it)]),
      );
      if (messages) values.set(this.#setting.messagesChannel, messages.map(decoder.message));
      if (sends) {
        const all = Object.values(checkpoint.channel_versions);
        values.set(TASKS, decoder.value(sends));
        checkpoint.channel_versions[TASKS] = all.length > 0 ? maxChannelVersion(...all) : 1;
      }
      return {
        config: configOf(place, heading.id, subject),
        ...(parent !== undefined && { parentConfig: configOf(place, parent, subject) }),
        checkpoint: { ...checkpoint, channel_values: Object.fromEntries(values) },
        metadata: decoder.value(heading.metadata) as CheckpointMetadata,
        pendingWrites: found.writes.flatMap(({ task, writes }) =>
          writes.map(({ channel, value }): CheckpointPendingWrite => [
            task,
            channel,
            decoder.value(value),
          ]),
        ),
      };
    });
  }

  /** Before format 4, the tasks that a checkpoint starts with are among its parent's writes. */
  async #sendsOf(place: Place, parentId: string): Promise<Json[]> {
    const parent = await this.#thread(place).load(place.checkpoint_ns, parentId);
    const writes = parent?.found.writes.flatMap((call) => call.writes) ?? [];
    return writes.filter(({ channel }) => channel === TASKS).map(({ value }) => value);
  }

  /**
   * The contexts of one thread or of all, each with its thread's id. In 0.1.0 a subgraph had a
   * context of its own, under its thread's.
   */
  async #contexts(threadId: string | undefined): Promise<[string, string][]> {
    const own = threadId === undefined ? undefined : this.contextOf(threadId);
    if (own !== undefined && this.#prefix === null) return [[own, own]];
    const { contexts } = await this.client.ls({ prefix: own ?? this.#prefix ?? "" });
    return contexts.flatMap(({ name }): [string, string][] => {
      const id = threadOf(this.#prefix, name);
      return id === undefined ? [] : [[name, id]];
    });
  }

  async *#matches(
    [context, thread_id]: [string, string],
    config: RunnableConfig,
    options: CheckpointListOptions,
  ): Matches {
    const filter = Object.entries(options.filter ?? {});
    const passes = async (heading: CheckpointHeading) => {
      if (filter.length === 0) return true;
      const metadata = await Decoder.run((it) => it.value(heading.metadata) as JsonObject);
      return filter.every(([key, value]) => isDeepStrictEqual(metadata[key], value));
    };
    const query = {
      context,
      ns: config.configurable?.checkpoint_ns as string | undefined,
      id: getCheckpointId(config),
      before: options.before && getCheckpointId(options.before),
      limit: PAGE,
    };
    for (let page: string | undefined = ""; page !== undefined;) {
      const { checkpoints, next } = await this.client.listCheckpoints({ ...query, page });
      for (const heading of checkpoints) {
        if (await passes(heading))
          yield [{ thread_id, checkpoint_ns: heading.ns ?? "" }, heading.id];
      }
      page = next;
    }
  }

  #thread(place: Place): Thread {
    const context = contextOf(this.#prefix, place.thread_id);
    const thread = this.#threads.get(context) ?? new Thread(this.#setting, context);
    this.#threads.delete(context);
    for (const [name, other] of this.#threads) {
      if (this.#threads.size < this.#cachedThreads) break;
      if (other.idle) this.#threads.delete(name);
    }
    this.#threads.set(context, thread);
    return thread;
  }
}

type Matches = AsyncGenerator<[Place, string], void>;

/** The first `limit` of each source together, the greatest id first. */
async function* merged(sources: Matches[], limit: number): Matches {
  const all: [Place, string][] = [];
  for (const source of sources) {
    const start = all.length;
    for await (const match of source) if (all.push(match) - start >= limit) break;
  }
  yield* all.sort(([, a], [, b]) => (a < b ? 1 : -1));
}

function placeIn(config: RunnableConfig): Place {
  const { thread_id, checkpoint_ns } = (config.configurable ?? {}) as Record<string, unknown>;
  if ((typeof thread_id !== "string" && typeof thread_id !== "number") || thread_id === "") {
    throw new InvalidError('the saver needs a thread: pass { configurable: { thread_id: "..." } }');
  }
  return { thread_id: String(thread_id), checkpoint_ns: (checkpoint_ns ?? "") as string };
}

function configOf(place: Place, checkpointId: string, subject: string | undefined): RunnableConfig {
  return { configurable: { ...place, checkpoint_id: checkpointId, ...carried(subject) } };
}
