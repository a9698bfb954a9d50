import { setImmediate } from "node:timers/promises";

import { TASKS, type PendingWrite } from "@langchain/langgraph-checkpoint";

import type { Client } from "../client.js";
import { ConflictError, DeniedError, InvalidError, NotFoundError, ifNotFound } from "../errors.js";
import type { Json, JsonObject } from "../json.js";
import type { CheckpointRequest, FoundCheckpoint, TaskWrites } from "../types.js";
import { encodeFor, type MessageEncoder } from "./codec.js";
import { Sharing, type Held } from "./held.js";
import { setBounded, type Sightings } from "./sightings.js";

const MAX_EARLY_CHECKPOINTS = 10_000;
/** Writes whose checkpoint has not come by then belong to a run that failed. */
const MAX_EARLY_WAIT_MS = 10 * 60_000;
const MAX_NAMESPACES_HELD = 16;
/** These last one step, and may repeat the whole state. */
const FLEETING = new Set<string>(["__start__", TASKS]);

export interface Loaded {
  found: FoundCheckpoint & Required<Pick<FoundCheckpoint, "heading">>;
  messages: readonly JsonObject[] | undefined;
}

/** A checkpoint to save. Only its values have yet to be encoded. */
export interface Unsaved {
  heading: { ns: string; id: string; parent?: string | undefined; fields: Json; metadata: Json };
  /** The outer graph's checkpoint, for a subgraph. */
  outer: string | undefined;
  values: [string, unknown][];
  isChanged: (channel: string) => boolean;
  subject: string | undefined;
  /** It comes from another saver. */
  isCopy: boolean;
}

interface Writes {
  call: TaskWrites;
  sharing: Sharing;
}

/** Writes whose checkpoint is not known to be stored. `stored` is set by whoever takes them on. */
interface Early {
  writes: Writes[];
  stored?: Promise<unknown>;
}

/** What all the threads of a saver share. */
export interface Setting {
  client: Client;
  sightings: Sightings;
  encoder: MessageEncoder;
  messagesChannel: string;
}

/** One thread's calls to the daemon, and the messages that they need not send again. */
export class Thread {
  /** By namespace. A subgraph starts with the outer graph's messages, and hands its own back. */
  readonly #held = new Map<string, Held>();
  readonly #early = new Map<string, Early>();
  #lastEarlyAt = 0;
  #onEarly: (() => void) | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;

  constructor(
    private readonly setting: Setting,
    private readonly context: string,
  ) {}

  /** Whether letting go of this object would lose nothing but time. */
  get idle(): boolean {
    const waits = this.#early.size > 0 && performance.now() - this.#lastEarlyAt < MAX_EARLY_WAIT_MS;
    return this.#queued === 0 && !waits;
  }

  /** With no id, the latest. */
  load(ns: string, id: string | undefined): Promise<Loaded | undefined> {
    return this.#inTurn(async () => {
      const { client, sightings } = this.setting;
      const held = this.#held.get(ns) ?? this.#held.get("");
      const known = new Map(held?.messages?.map((message, at) => [held.numbers[at]!, message]));
      for (let cursor = held?.cursor; ;) {
        const request = { context: this.context, ns, id, cursor, have: [...known.keys()] };
        const found = await client.getCheckpoint(request).catch(ifNotFound);
        if (!found?.heading) {
          if (ns === "" && id === undefined) sightings.noteEmpty(this.#line(ns));
          return undefined;
        }
        if (!found.keeps_held) {
          known.clear();
          this.#held.clear();
        }
        for (const [number, body] of Object.entries(found.bodies as Record<string, JsonObject>)) {
          known.set(Number(number), body);
        }
        cursor = found.cursor;
        const numbers = found.messages ?? [];
        if (numbers.some((number) => !known.has(number))) continue;
        const messages = found.messages?.map((number) => known.get(number)!);
        const { heading, cut = [] } = found;
        this.#remember(ns, heading.id, cursor, { messages, numbers, cut });
        return { found: { ...found, heading }, messages };
      }
    });
  }

  put(checkpoint: Unsaved): Promise<void> {
    const { ns, id } = checkpoint.heading;
    const key = keyOf(ns, id);
    const stored: Promise<void> = this.#inTurn(async () => {
      // A task that needs no I/O, like the one that takes the input, ends meanwhile and goes along.
      if (!this.#early.has(key)) {
        await new Promise<void>((go) => globalThis.setImmediate((this.#onEarly = go)));
      }
      const early = this.#early.get(key) ?? { writes: [] };
      this.#early.delete(key);
      early.stored = stored;
      const origin = checkpoint.isCopy ? undefined : this.#originOf(checkpoint);
      await this.#save(checkpoint, early.writes, origin).catch((error: unknown) => {
        if (!origin || !(error instanceof NotFoundError)) throw error;
        this.setting.sightings.addRefused(this.#line(ns), id);
        throw this.#goneError();
      });
    });
    return stored;
  }

  /**
   * LangGraph puts checkpoints one after another while its tasks run ahead, so writes often come
   * before their checkpoint. They then go along with it. If it doesn't come at once, this returns
   * with them held for it: until it is stored, nothing could read them anyway.
   */
  async putWrites(
    place: { ns: string; id: string; subject: string | undefined },
    [task, path]: [string, string],
    given: PendingWrite[],
  ): Promise<void> {
    const { sightings, encoder } = this.setting;
    const sharing = new Sharing(encoder, this.#held);
    const writes = given.map(([channel, value]) => ({
      channel,
      value: encodeFor(channel, value, sharing.share),
    }));
    const own = { call: { task, path, writes }, sharing };
    const isStored = () => sightings.wasStored(this.#line(place.ns), place.id);
    if (isStored()) {
      if (await this.#send(place, [own])) return;
      throw this.#goneError();
    }

    const key = keyOf(place.ns, place.id);
    const early = this.#early.get(key) ?? { writes: [] };
    early.writes.push(own);
    this.#lastEarlyAt = performance.now();
    setBounded(this.#early, key, early, MAX_EARLY_CHECKPOINTS);
    this.#onEarly?.();
    const waiting = () => !early.stored && !isStored();
    do {
      await this.#queue;
      // Lets LangGraph's next put, which waits only for promises, arrive.
      if (waiting()) await setImmediate();
    } while (waiting() && this.#queued > 0);

    // It may be an old checkpoint, or another saver's.
    await this.#inTurn(async () => {
      const sent = early.stored ? [] : [...early.writes];
      if (sent.length === 0 || !(await this.#send(place, sent))) return;
      sightings.add(this.#line(place.ns), place.id);
      early.writes.splice(0, sent.length);
      if (early.writes.length === 0) this.#early.delete(key);
    });
    await early.stored;
  }

  /**
   * A checkpoint that was met, and that this one's state comes from. If it has left the store, its
   * thread was deleted or forgotten, and this one would bring the old state back.
   */
  #originOf({ heading: { ns, id, parent }, outer }: Unsaved) {
    const { sightings } = this.setting;
    // No run makes an id twice, so one that was stored before is being put back on purpose.
    if (sightings.wasStored(this.#line(ns), id)) return undefined;
    if (parent !== undefined) {
      return sightings.has(this.#line(ns), parent) ? { ns, id: parent } : undefined;
    }
    if (ns === "" || outer === undefined) return undefined;
    // The outer graph's checkpoint may still be on its way, and the one before it stands in.
    const seen = sightings.has(this.#line(""), outer) ? outer : sightings.lastIn(this.#line(""));
    return seen === undefined ? undefined : { ns: "", id: seen };
  }

  async #save(
    checkpoint: Unsaved,
    early: Writes[],
    origin: CheckpointRequest["comes_from"],
  ): Promise<void> {
    const { heading, subject } = checkpoint;
    const refusal = (key: string, why: string) =>
      `a checkpoint of ${this.context} can't change the channel '${key}': ${why}`;
    for (let outranked: string | undefined; ;) {
      const { members, sharing, held } = this.#encode(checkpoint);
      const cursors = cursorsOf([sharing, ...early.map((each) => each.sharing)]);
      const writes = early.map((each) => each.call);
      const force = outranked !== undefined;
      const request = { context: this.context, subject, heading, writes, cursors, force };
      try {
        const done = await this.setting.client.putCheckpoint({
          ...request,
          ...members,
          comes_from: origin,
          is_copy: checkpoint.isCopy,
        });
        const numbers = [...held.numbers, ...done.messages];
        this.#remember(heading.ns, heading.id, done.cursor, { ...held, numbers });
        const lost = done.lost?.[0];
        if (lost) throw new InvalidError(refusal(lost.key, lost.message));
        return;
      } catch (error) {
        if (error instanceof DeniedError && outranked !== undefined) {
          const cure = "unset that key, or use a token with --authority user";
          const why = `a user has set it, and ${error.message}; ${cure}`;
          throw new DeniedError(refusal(outranked, why));
        }
        if (!(error instanceof ConflictError)) throw error;
        const key = error.conflict.conflicts?.[0]?.key;
        if (key === undefined && cursors.length === 0) throw error;
        outranked = key ?? outranked;
        if (key !== undefined) continue;
        this.#held.clear();
        for (const each of early) each.sharing.unshare();
      }
    }
  }

  /** The request's members that hold the state. If the parent is held, only what differs. */
  #encode({ heading, values, isChanged }: Unsaved) {
    const sharing = new Sharing(this.setting.encoder, this.#held);
    const last = this.#held.get(heading.ns);
    const parent = last?.id === heading.parent ? last : undefined;
    if (parent) sharing.cursors.add(parent.cursor);
    const changed: [string, Json][] = [];
    const unchanged: [string, Json][] = [];
    let list: Pick<CheckpointRequest, "messages" | "drop"> = {};
    let held: Omit<Held, "id" | "cursor"> = {
      messages: undefined,
      numbers: [],
      cut: parent?.cut ?? [],
    };
    for (const [channel, value] of values) {
      if (channel === this.setting.messagesChannel) {
        const compared =
          parent?.messages && !isChanged(channel)
            ? { messages: parent.messages, same: parent.messages.length, rest: [] }
            : sharing.compare(value, parent);
        if (compared) {
          const drop = parent?.messages && parent.numbers.slice(compared.same);
          list = { messages: compared.rest as object[], drop };
          const numbers = parent?.numbers.slice(0, compared.same) ?? [];
          held = { ...held, messages: compared.messages, numbers };
          continue;
        }
      }
      if (!isChanged(channel) && parent && !parent.cut.includes(channel)) continue;
      const encoded = encodeFor(channel, value, FLEETING.has(channel) ? sharing.share : undefined);
      (isChanged(channel) ? changed : unchanged).push([channel, encoded]);
    }
    const channels = {
      values: Object.fromEntries(changed),
      unchanged: Object.fromEntries(unchanged),
    };
    return { members: { ...list, ...channels }, sharing, held };
  }

  /** Returns whether the checkpoint is stored. */
  async #send(
    { ns, id, subject }: { ns: string; id: string; subject: string | undefined },
    all: Writes[],
  ): Promise<boolean> {
    const writes = all.map((each) => each.call);
    const attempt = async () => {
      const cursors = cursorsOf(all.map((each) => each.sharing));
      const request = { context: this.context, subject, heading: { ns, id }, writes, cursors };
      return (await this.setting.client.putWrites(request)).found;
    };
    return attempt().catch((error: unknown) => {
      if (!(error instanceof ConflictError)) throw error;
      for (const each of all) each.sharing.unshare();
      return attempt();
    });
  }

  #goneError(): InvalidError {
    return new InvalidError(
      `${this.context} was deleted or forgotten during this run, whose state would bring it ` +
        "back; start a new run",
    );
  }

  #line(ns: string): string {
    return keyOf(this.context, ns);
  }

  #remember(
    ns: string,
    id: string,
    cursor: string | undefined,
    held: Omit<Held, "id" | "cursor">,
  ): void {
    this.setting.sightings.add(this.#line(ns), id);
    this.#held.delete(ns);
    if (cursor !== undefined) this.#held.set(ns, { ...held, id, cursor });
    const subgraphs = [...this.#held.keys()].filter((each) => each !== "");
    for (const each of subgraphs.slice(0, -MAX_NAMESPACES_HELD)) this.#held.delete(each);
  }

  /** Runs `work` after all that was given before, so that each sees what the last one left. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    this.#queued++;
    const result = this.#queue.then(work);
    const leave = () => this.#queued--;
    this.#queue = result.then(leave, leave);
    return result;
  }
}

function keyOf(outer: string, inner: string): string {
  return `${outer}\0${inner}`;
}

function cursorsOf(all: Sharing[]): string[] {
  return [...new Set(all.flatMap((each) => [...each.cursors]))];
}
