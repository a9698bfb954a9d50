// The messages that the daemon has, and that a saver may therefore send as numbers.

import { stringify, type Json, type JsonObject } from "../json.js";
import { same, type MessageEncoder } from "./codec.js";

/** The checkpoint of a namespace that was last read or written here. Never changed once made. */
export interface Held {
  id: string;
  cursor: string;
  /** Undefined if no channel is a list of messages. */
  messages: readonly JsonObject[] | undefined;
  numbers: readonly number[];
  /** The channels that `forget` had cut when it was read. */
  cut: readonly string[];
}

/** A list of messages, as the first `same` of a held list and the rest. */
export interface Compared {
  messages: JsonObject[];
  same: number;
  /** For each message after the first `same`, its number or else itself. */
  rest: (number | JsonObject)[];
}

/** Finds messages among those that are held, for one request. */
export class Sharing {
  /** Those that the numbers came with. */
  readonly cursors = new Set<string>();
  readonly #all: Held[];
  readonly #lists: [JsonObject, JsonObject[]][] = [];
  #known: Map<Json, [Held, number]> | undefined;

  constructor(
    private readonly encoder: MessageEncoder,
    held: ReadonlyMap<string, Held>,
  ) {
    this.#all = [...held.values()];
  }

  /** Undefined if `value` is no list of messages. */
  compare(value: unknown, held: Held | undefined): Compared | undefined {
    const old = held?.messages ?? [];
    // A subgraph's first list is the outer graph's, which spares encoding it.
    const like = held?.messages ?? this.#all.find((each) => each.messages)?.messages;
    const messages = this.encoder.encode(value, like);
    if (!messages) return undefined;
    let count = 0;
    while (count < old.length && old[count] === messages[count]) count++;
    if (held) this.cursors.add(held.cursor);
    // What follows a list that is whole can only be new, or come from a subgraph.
    const mayBeStored = count < old.length || count === 0 || this.#all.length > 1;
    const rest = messages.slice(count).map((it) => (mayBeStored && this.#numberOf(it)) || it);
    return { messages, same: count, rest };
  }

  /** A list that starts as a held one does, with numbers for the messages that are stored. */
  readonly share = (list: unknown[]): Json | undefined => {
    const id = (list[0] as { id?: unknown } | null | undefined)?.id;
    if (list.length < 2 || typeof id !== "string") return undefined;
    const held = this.#all.find((each) => each.messages?.[0]?.id === id);
    const compared = held && this.compare(list, held);
    if (!held || !compared) return undefined;
    const encoded = { $: "ms", v: [...held.numbers.slice(0, compared.same), ...compared.rest] };
    this.#lists.push([encoded, compared.messages]);
    return encoded;
  };

  /** Puts the messages themselves in all the lists that it has shared. */
  unshare(): void {
    for (const [encoded, messages] of this.#lists) Object.assign(encoded, { v: messages });
    this.cursors.clear();
  }

  #numberOf(message: JsonObject): number | undefined {
    if (!this.#known) {
      this.#known = new Map();
      for (const held of this.#all) {
        held.messages?.forEach((each, at) => this.#known!.set(identity(each), [held, at]));
      }
    }
    const [held, at] = this.#known.get(identity(message)) ?? [undefined, 0];
    if (!held || !same(held.messages![at], message)) return undefined;
    this.cursors.add(held.cursor);
    return held.numbers[at];
  }
}

function identity(message: JsonObject): Json {
  return typeof message.id === "string" ? message.id : stringify(message);
}
