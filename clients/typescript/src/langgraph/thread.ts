import { setImmediate } from "node:timers/promises";

import type { Client } from "../client.js";
import { ConflictError, InvalidError, NotFoundError, ifNotFound } from "../errors.js";
import { mend, since, type Held, type State } from "../state.js";
import type { Notes } from "../types.js";
import {
  NEW_CONTEXT,
  checkpointIn,
  headOf,
  plan,
  write,
  type Checkpointed,
  type Head,
} from "./head.js";
import { History } from "./history.js";
import { writesInNote, type Entry, type TaskWrites } from "./record.js";
import { setBounded, type Sightings } from "./sightings.js";

const MAX_COMMIT_ATTEMPTS = 50;
const MAX_KNOWN_COMMITS = 64;
const MAX_EARLY_CHECKPOINTS = 10_000;
/** Writes whose checkpoint has not come by then belong to a run that failed. */
const MAX_EARLY_WAIT_MS = 10 * 60_000;

export interface Stored extends Checkpointed {
  writes: TaskWrites[];
}

/** Writes whose checkpoint is not known to be stored. `stored` is set by whoever takes them on. */
interface Early {
  writes: TaskWrites[];
  stored?: Promise<void>;
}

/** The checkpoints of one thread and namespace, which are the commits of one context. */
export class Thread {
  readonly history: History;
  #head: Head | undefined;
  /** The state that was read last, from which the next read differs little. */
  #held: Held | undefined;
  #keepsHistory = false;
  /** The commits of the checkpoints used last, by checkpoint id. */
  readonly #commits = new Map<string, string>();
  /** The commit before the one read last, where a walk up the parents goes next. */
  #previous: string | undefined;
  readonly #early = new Map<string, Early>();
  #lastEarlyAt = 0;
  #onEarly: (() => void) | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;
  #noting = 0;

  constructor(
    private readonly client: Client,
    private readonly sightings: Sightings,
    private readonly context: string,
  ) {
    this.history = new History(client, context);
  }

  /** Whether letting go of this object would lose nothing but time. */
  get idle(): boolean {
    const waits = this.#early.size > 0 && performance.now() - this.#lastEarlyAt < MAX_EARLY_WAIT_MS;
    return this.#queued + this.#noting === 0 && !waits;
  }

  latest(): Promise<Stored | undefined> {
    return this.#inTurn(async () => {
      const { latest } = await this.#readHead();
      if (!latest) this.sightings.noteEmpty(this.context);
      return latest;
    });
  }

  async find(id: string): Promise<Entry | undefined> {
    const likely = this.#commits.get(id) ?? this.#previous;
    const entry = likely === undefined ? undefined : await this.history.at(likely);
    return entry?.record.id === id ? entry : this.history.find(id);
  }

  /** Undefined if the thread has been deleted meanwhile. */
  async read(entry: Entry): Promise<Stored | undefined> {
    const [state, notes] = await Promise.all([
      this.#state(entry.commit),
      this.#notes(entry.commit),
    ]);
    return state && this.#stored(entry, headOf(state), notes);
  }

  async writesOf(entry: Entry): Promise<TaskWrites[]> {
    return allWrites(entry, await this.#notes(entry.commit));
  }

  /** Commits a checkpoint. `build` gets its parent, and is called again if that may have changed. */
  put(
    id: string,
    up: string | undefined,
    subject: string | undefined,
    build: (parent?: Checkpointed) => Checkpointed,
  ): Promise<void> {
    const stored: Promise<void> = this.#inTurn(async () => {
      // A task that needs no I/O, like the one that takes the input, ends meanwhile and needs no note.
      if (!this.#early.has(id)) {
        await new Promise<void>((go) => globalThis.setImmediate((this.#onEarly = go)));
      }
      const earlier = this.#commits.has(id) ? await this.find(id) : undefined;
      const inherited = earlier ? await this.writesOf(earlier) : [];
      const writes = [...inherited, ...this.#takeEarly(id, stored)];
      const pw = writes.length > 0 ? writes : undefined;

      for (let attempt = 1; ; attempt++) {
        let head = this.#head;
        const planFrom = async (from: Head) =>
          plan(from, build(await this.#parent(from, up, id)), pw);
        let planned = head && (await planFrom(head));
        // Forgetting moves no head, so `expect` can't tell that what is held is out of date.
        if (!head || !planned || planned.rewrites) {
          head = (await this.#readHead()).head;
          planned = await planFrom(head);
        }
        // A commit whose answer was lost is sent again, and then conflicts with itself.
        const landed = attempt > 1 && !earlier && head.record?.id === id;
        try {
          this.#head = landed ? head : await write(this.client, this.context, planned, subject);
          this.#remember(id, this.#head.commit);
          return;
        } catch (error) {
          this.#head = undefined;
          if (!isStale(error) || attempt === MAX_COMMIT_ATTEMPTS) throw error;
        }
      }
    });
    return stored;
  }

  /**
   * LangGraph puts checkpoints one after another while its tasks run ahead, so writes often come
   * before their checkpoint. They then go into its commit. If it doesn't come at once, this
   * returns with them held for it: until it is stored, nothing could read them anyway.
   */
  async putWrites(id: string, writes: TaskWrites, subject: string | undefined): Promise<void> {
    if (this.#commits.has(id)) return this.#note(id, [writes], subject);

    const early = this.#early.get(id) ?? { writes: [] };
    early.writes.push(writes);
    this.#lastEarlyAt = performance.now();
    setBounded(this.#early, id, early, MAX_EARLY_CHECKPOINTS);
    this.#onEarly?.();
    const waiting = () => !early.stored && !this.#commits.has(id);
    do {
      await this.#queue;
      // Lets LangGraph's next put, which waits only for promises, arrive.
      if (waiting()) await setImmediate();
    } while (waiting() && this.#queued + this.#noting > 0);

    if (waiting()) {
      const entry = await this.#inTurn(() => this.find(id));
      if (entry) this.#remember(id, entry.commit);
    }
    if (!early.stored && this.#commits.has(id)) {
      this.#early.delete(id);
      early.stored = this.#note(id, early.writes, subject);
    }
    return early.stored;
  }

  /**
   * For a subgraph's first checkpoint, whose state comes from the outer graph's. That checkpoint
   * may still be on its way to the store, and the one before it then stands in.
   */
  async refuseIfGone(outer: Thread, outerId: string, id: string): Promise<void> {
    const { sightings } = this;
    const seen = sightings.has(outer.context, outerId) ? outerId : sightings.lastIn(outer.context);
    if (seen !== undefined && !(await outer.find(seen))) this.#refuseRevival(id);
  }

  #refuseRevival(id: string): void {
    // No run makes an id twice, so one that was stored before is being put back on purpose.
    if (this.sightings.wasStored(this.context, id)) return;
    this.sightings.addRefused(this.context, id);
    throw this.#goneError();
  }

  #goneError(): InvalidError {
    return new InvalidError(
      `${this.context} was deleted or forgotten during this run, whose state would bring it ` +
        "back; start a new run",
    );
  }

  /** Has retention leave the history whole. Any token that writes may make a branch. */
  async keepHistory(): Promise<void> {
    if (this.#keepsHistory) return;
    const request = { context: this.context, name: "keep-history", rev: "main" };
    await this.client.branch(request, { idempotent: true }).catch((error: unknown) => {
      if (!(error instanceof ConflictError)) throw error;
    });
    this.#keepsHistory = true;
  }

  #takeEarly(id: string, stored: Promise<void>): TaskWrites[] {
    const early = this.#early.get(id);
    if (!early) return [];
    this.#early.delete(id);
    early.stored = stored;
    return early.writes;
  }

  /** The checkpoint that the graph went on from, as it reads now. */
  async #parent(
    head: Head,
    id: string | undefined,
    child: string,
  ): Promise<Checkpointed | undefined> {
    if (id === undefined) return undefined;
    if (head.record?.id === id) return checkpointIn(head, head.record);
    const entry = head === NEW_CONTEXT ? undefined : await this.find(id);
    const parent = entry && (await this.read(entry));
    if (!parent && this.sightings.has(this.context, id)) this.#refuseRevival(child);
    return parent;
  }

  async #note(id: string, pw: TaskWrites[], subject: string | undefined): Promise<void> {
    const request = { context: this.context, rev: this.#commits.get(id), note: { pw }, subject };
    this.#noting++;
    try {
      // Of writes that are there twice, a reader takes one.
      await this.client.note(request, { idempotent: true });
    } catch (error) {
      throw error instanceof NotFoundError ? this.#goneError() : error;
    } finally {
      this.#noting--;
    }
  }

  async #readHead(): Promise<{ head: Head; latest?: Stored | undefined }> {
    const rev = this.client.branchOf(this.context);
    const { commit, epoch, record } = this.#head ?? NEW_CONTEXT;
    const [state, logged, notes] = await Promise.all([
      this.#state(rev),
      record ? undefined : this.history.at(rev),
      this.#notes(rev),
    ]);
    if (!state) return { head: (this.#head = NEW_CONTEXT) };
    // A commit's metadata changes only with the epoch.
    const entry =
      record && state.commit === commit && state.epoch === epoch
        ? { commit, previous: state.parents[0], record }
        : (logged ?? (await this.history.at(state.commit)));
    if (entry?.commit === state.commit && notes?.commit === state.commit) {
      this.#head = headOf(state, entry.record);
      return { head: this.#head, latest: this.#stored(entry, this.#head, notes) };
    }
    // Something other than a saver wrote last, or the branch moved between those reads.
    const found = await this.history.latest(state.commit);
    const latest = found && (await this.read(found));
    this.#head = headOf(state, found?.commit === state.commit ? found.record : undefined);
    return { head: this.#head, latest };
  }

  async #state(rev: string): Promise<State | undefined> {
    const held = this.#held;
    const request = { context: this.context, rev, ...since(held) };
    const answer = await this.client.show(request).catch(ifNotFound);
    // A context that is gone, or may have been made again, has lost its branches too.
    if (!answer || answer.incarnation !== held?.state.incarnation) this.#keepsHistory = false;
    this.#held = answer && mend(held, answer);
    return this.#held?.state;
  }

  #notes(rev: string): Promise<Notes | undefined> {
    return this.client.note({ context: this.context, rev }).catch(ifNotFound);
  }

  #stored(entry: Entry, head: Head, notes: Notes | undefined): Stored {
    this.#remember(entry.record.id, entry.commit);
    this.#previous = entry.previous;
    return { ...checkpointIn(head, entry.record), writes: allWrites(entry, notes) };
  }

  #remember(id: string, commit: string): void {
    setBounded(this.#commits, id, commit, MAX_KNOWN_COMMITS);
    this.sightings.add(this.context, id);
  }

  /** Runs `work` after all that was given before, so that each sees the head as the last left it. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    this.#queued++;
    const result = this.#queue.then(work);
    const leave = () => this.#queued--;
    this.#queue = result.then(leave, leave);
    return result;
  }
}

function allWrites({ record }: Entry, notes: Notes | undefined): TaskWrites[] {
  return [...(record.pw ?? []), ...(notes?.notes.flatMap(({ note }) => writesInNote(note)) ?? [])];
}

/** Whether the branch has moved, or what the commit named is gone. */
function isStale(error: unknown): boolean {
  return error instanceof ConflictError || error instanceof NotFoundError;
}
