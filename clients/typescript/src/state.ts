import type { JsonObject } from "./json.js";
import type { Link, Snapshot } from "./types.js";

type Fact = Snapshot["facts"][string];

/** A whole state. It is frozen all the way down, because the cache shares its parts. */
export interface State {
  readonly commit: string;
  readonly parents: readonly string[];
  readonly turn: number;
  readonly facts: Readonly<Record<string, Readonly<Fact>>>;
  readonly deprecated: Readonly<Snapshot["deprecated"]>;
  readonly messages: readonly JsonObject[];
  readonly message_ids: readonly string[];
  readonly incarnation: string;
  readonly epoch: number;
  readonly inherits?: readonly Link[];
  readonly tools?: Snapshot["tools"];
  readonly settings?: Snapshot["settings"];
}

/** A state, and no less than the memory that it takes. */
export interface Held {
  readonly state: State;
  readonly bytes: number;
}

/** The members that ask for only what differs from `held`. */
export function since(held: Held | undefined) {
  return held && { since: held.state.commit, epoch: held.state.epoch };
}

/** Applies the answer to a read that was made `since` the state in `held`, or without one. */
export function mend(held: Held | undefined, answer: Snapshot): Held {
  const bytes = freeze(answer);
  const { commit, parents, turn, incarnation, epoch, inherits } = answer;
  const base = answer.since && !answer.reset ? held : undefined;
  const { facts, deprecated } = base ? mendFacts(base.state, answer) : answer;
  const { messages, message_ids } = base ? mendMessages(base.state, answer) : answer;
  const state = { commit, parents, turn, facts, deprecated, messages, message_ids };
  // A delta has the tools and the settings only if they have changed.
  const call = (["tools", "settings"] as const)
    .map((name) => [name, answer[name] ?? base?.state[name]] as const)
    .filter(([, value]) => Object.keys(value ?? {}).length > 0);
  const whole = Object.freeze({
    ...state,
    incarnation,
    epoch,
    ...(inherits && { inherits }),
    ...Object.fromEntries(call),
  });
  return { state: whole, bytes: bytes + (base?.bytes ?? 0) };
}

function mendFacts(old: State, answer: Snapshot): Pick<State, "facts" | "deprecated"> {
  const { facts, deprecated, removed = [] } = answer;
  const touched = new Set([...removed, ...Object.keys(facts), ...Object.keys(deprecated)]);
  const turns = answer.turn - old.turn;
  if (touched.size === 0 && turns === 0) return old;
  const mended = <T>(
    held: Readonly<Record<string, T>>,
    sent: typeof held,
    age = (each: T) => each,
  ) => {
    // With no prototype, "__proto__" is an ordinary key.
    const record = Object.create(null) as Record<string, T>;
    for (const key of Object.keys(held)) if (!touched.has(key)) record[key] = age(held[key]!);
    Object.setPrototypeOf(Object.assign(record, sent), Object.prototype);
    return Object.freeze(record);
  };
  const age = (fact: Fact) =>
    turns === 0 || fact.decay === 1
      ? fact
      : Object.freeze({ ...fact, weight: fact.weight * fact.decay ** turns });
  return { facts: mended(old.facts, facts, age), deprecated: mended(old.deprecated, deprecated) };
}

function mendMessages(old: State, answer: Snapshot): Pick<State, "messages" | "message_ids"> {
  if (answer.messages.length === 0 && !answer.removed_messages?.length) return old;
  let messages = [...old.messages];
  let ids = [...old.message_ids];
  if (answer.removed_messages?.length) {
    const removed = new Set(answer.removed_messages);
    messages = messages.filter((_, at) => !removed.has(ids[at]!));
    ids = ids.filter((id) => !removed.has(id));
  }
  // Indexing every id would cost a turn more than looking for its one or two does.
  const index = answer.messages.length > 16 ? new Map(ids.map((id, at) => [id, at])) : undefined;
  answer.message_ids.forEach((id, at) => {
    const known = index ? (index.get(id) ?? -1) : ids.indexOf(id);
    messages[known >= 0 ? known : ids.push(id) - 1] = answer.messages[at]!;
  });
  return { messages: Object.freeze(messages), message_ids: Object.freeze(ids) };
}

/** Freezes all of `value`, and returns about how many bytes it takes. */
function freeze(value: unknown): number {
  if (typeof value === "string") return 16 + 2 * value.length;
  if (typeof value !== "object" || value === null) return 8;
  let bytes = 32;
  for (const member of Object.values(Object.freeze(value))) bytes += 16 + freeze(member);
  return bytes;
}

/** The last state of each branch that was read. The least recently used go first. */
export class StateCache {
  readonly #entries = new Map<string, Held>();
  #bytes = 0;

  constructor(readonly maxBytes: number) {}

  get(context: string, rev: string): Held | undefined {
    return this.#entries.get(keyOf(context, rev));
  }

  set(context: string, rev: string, held: Held): void {
    const key = keyOf(context, rev);
    this.#remove(key);
    if (held.bytes > this.maxBytes) return;
    this.#entries.set(key, held);
    this.#bytes += held.bytes;
    for (const oldest of this.#entries.keys()) {
      if (this.#bytes <= this.maxBytes) break;
      this.#remove(oldest);
    }
  }

  remove(context: string, rev: string): void {
    this.#remove(keyOf(context, rev));
  }

  /** Lets go of every state of a context, or with none, of all. */
  clear(context?: string): void {
    const start = context === undefined ? "" : keyOf(context, "");
    for (const key of this.#entries.keys()) if (key.startsWith(start)) this.#remove(key);
  }

  #remove(key: string): void {
    this.#bytes -= this.#entries.get(key)?.bytes ?? 0;
    this.#entries.delete(key);
  }
}

function keyOf(context: string, rev: string): string {
  return JSON.stringify(context) + rev;
}
