// A graph's values as JSON in which text stays text, so that `forget` and `search` reach it. What
// JSON has no form for is {"$": TAG, "v": CONTENT}, as in Python. docs/format.md lists the tags.

import { load } from "@langchain/core/load";
import {
  AIMessage,
  AIMessageChunk,
  BaseMessage,
  ChatMessage,
  FunctionMessage,
  HumanMessage,
  RemoveMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { DeltaSnapshot, INTERRUPT, TASKS, isDeltaSnapshot } from "@langchain/langgraph-checkpoint";

import { InvalidError } from "../errors.js";
import type { Json, JsonObject } from "../json.js";
import { bytesOf, textOf } from "./bytes.js";
import { hasImage, imageOf, type Image } from "./images.js";

type Fields = Record<string, unknown>;
type MessageClass = (new (fields: never) => BaseMessage) & { lc_name(): string };

/** Well within the daemon's 512 levels, since a tag adds some. */
const MAX_DEPTH = 160;

/** Each class with its role. The first with a role is the one that the role alone stands for. */
const MESSAGE_CLASSES: [MessageClass, string][] = [
  [HumanMessage, "user"],
  [AIMessage, "assistant"],
  [SystemMessage, "system"],
  [ToolMessage, "tool"],
  [FunctionMessage, "function"],
  [RemoveMessage, "remove"],
  [AIMessageChunk, "assistant"],
];
const ROLE_BY_NAME = new Map(MESSAGE_CLASSES.map(([type, role]) => [type.lc_name(), role]));
const CLASS_BY_ROLE = new Map([...MESSAGE_CLASSES].reverse().map(([type, role]) => [role, type]));
const CLASS_BY_NAME = new Map<unknown, MessageClass>([
  ...MESSAGE_CLASSES.map(([type]) => [type.lc_name(), type] as const),
  [ChatMessage.lc_name(), ChatMessage],
]);

/** Members that a message's class sets, or that have a place of their own in the stored form. */
const PLACED = new Set(["type", "role", "content", "id", "name", "tool_call_id", "tool_calls"]);
/** Members that a message's class makes empty if they are left out. */
const DEFAULTED = new Set(["additional_kwargs", "response_metadata", "invalid_tool_calls"]);

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function tagged(tag: string, content?: Json): JsonObject {
  return content === undefined ? { $: tag } : { $: tag, v: content };
}

/** Whether two values have the same JSON text. Strings that are shared cost nothing to compare. */
export function same(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a) !== Array.isArray(b)) return false;
  const keys = Object.keys(a);
  const others = Object.keys(b);
  return (
    keys.length === others.length &&
    keys.every(
      (key, at) => key === others[at] && same((a as JsonObject)[key], (b as JsonObject)[key]),
    )
  );
}

/** Gives a shorter form of a list, if it has one. */
export type Share = (list: unknown[]) => Json | undefined;

/** A write or a channel. The daemon keeps each member `$s` out of the reach of `forget`. */
export function encodeFor(channel: string, value: unknown, share?: Share): Json {
  const own = (item: unknown): Json => {
    const { node, args, id, value: asked, ...rest } = (item ?? {}) as Fields;
    const hasMore = Object.entries(rest).some(([key, it]) => it !== undefined && key !== "lg_name");
    if (channel === TASKS && typeof node === "string" && !hasMore) {
      return { $: "go", $s: node, v: encode(args, 1, share) };
    }
    if (channel === INTERRUPT && typeof id === "string" && !hasMore) {
      return { $: "i", $s: id, v: encode(asked, 1) };
    }
    return encode(item, 0, share);
  };
  return (channel === TASKS || channel === INTERRUPT) && Array.isArray(value)
    ? value.map(own)
    : channel === TASKS || channel === INTERRUPT
      ? own(value)
      : encode(value, 0, share);
}

export function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To) {
  // A spread, unlike an assignment to a new object, makes "__proto__" an ordinary key.
  const copy: Record<string, From | To> = { ...record };
  for (const key of Object.keys(copy)) copy[key] = map(record[key]!);
  return copy as Record<string, To>;
}

/** The result shares nothing that can be changed with `value`. */
export function encode(value: unknown, depth = 0, share?: Share): Json {
  switch (typeof value) {
    case "string":
    case "boolean":
      return value;
    case "number":
      if (Object.is(value, -0)) return tagged("-0");
      if (Number.isFinite(value)) return value;
      return tagged(Number.isNaN(value) ? "n" : value > 0 ? "+" : "-");
    case "bigint":
      return tagged("I", String(value));
    case "object":
      return value === null ? null : encodeObject(value, depth + 1, share);
    default:
      return tagged("u");
  }
}

function encodeObject(value: object, depth: number, share?: Share): Json {
  if (depth > MAX_DEPTH) {
    throw new InvalidError(`a value in the graph's state holds itself, or is ${depth} levels deep`);
  }
  const inner = (member: unknown) => encode(member, depth, share);
  if (Array.isArray(value)) return share?.(value) ?? Array.from(value, inner);
  const fields = value as Fields;
  if (Object.getPrototypeOf(value) !== Object.prototype) {
    if (isKnownMessage(value)) return tagged("m", encodeMessage(value, depth));
    if (isDeltaSnapshot(value)) return tagged("sn", inner(value.value));
    if (value instanceof Set) return tagged("S", inner([...value]));
    if (value instanceof Map) return tagged("M", inner([...value]));
    if (value instanceof Date)
      return tagged("D", (value.toJSON() as string | null)?.replace("T", " ") ?? null);
    if (value instanceof RegExp) return tagged("re", [value.source, value.flags]);
    if (value instanceof Error) return tagged("e", [value.name, value.message]);
    if (value instanceof Uint8Array) return tagged("b", textOf(value));
    if (fields.lc_serializable) return tagged("lc", JSON.parse(JSON.stringify(value)) as Json);
  }
  if (typeof fields.toJSON === "function") return inner((fields.toJSON as () => unknown)());
  const plain = mapValues(fields, inner);
  return "$" in plain ? tagged("d", Object.entries(plain)) : plain;
}

function classNameOf(message: BaseMessage): string {
  return (message.constructor as MessageClass).lc_name();
}

function isKnownMessage(value: unknown): value is BaseMessage {
  return BaseMessage.isInstance(value) && CLASS_BY_NAME.has(classNameOf(value));
}

/** OpenAI's shape, with the message's id, and under `lc` whatever else the object holds. */
function encodeMessage(message: BaseMessage, depth: number): JsonObject {
  const fields = message as unknown as Fields;
  const className = classNameOf(message);
  const role = ROLE_BY_NAME.get(className) ?? String(fields.role);
  const stored: Record<string, Json> = { role, content: encode(message.content, depth) };
  if (Array.isArray(fields.tool_calls) && fields.tool_calls.length > 0) {
    stored.tool_calls = fields.tool_calls.map((call: Fields) => encodeToolCall(call, depth));
  }
  if (fields.tool_call_id !== undefined) stored.tool_call_id = encode(fields.tool_call_id, depth);
  if (message.name !== undefined) stored.name = encode(message.name, depth);
  if (message.id !== undefined) stored.id = encode(message.id, depth);

  let extra: Record<string, Json> | undefined;
  if (CLASS_BY_ROLE.get(role)?.lc_name() !== className) extra = { $c: className };
  for (const key of Object.keys(fields)) {
    const value = fields[key];
    if (value === undefined || PLACED.has(key) || key.startsWith("lc_")) continue;
    if (DEFAULTED.has(key) && value !== null && Object.keys(value).length === 0) continue;
    (extra ??= {})[key] = encode(value, depth);
  }
  if (extra) stored.lc = extra;
  return stored;
}

function encodeToolCall({ id, name, args, ...rest }: Fields, depth: number): JsonObject {
  const usual = rest.type === "tool_call" && Object.keys(rest).length === 1;
  return {
    ...(id !== undefined && { id: encode(id, depth) }),
    type: "function",
    function: { name: encode(name, depth), arguments: JSON.stringify(encode(args, depth)) },
    ...(!usual && { lc: encode(rest, depth) }),
  };
}

/** Spares a long thread's old messages from being encoded again at each step. */
export class MessageEncoder {
  /** By a stored message, the image of an object that is encoded as it. */
  readonly #images = new WeakMap<JsonObject, Image>();

  /**
   * A list of LangChain messages or plain objects as a context's messages, with `"lc": "d"` on
   * the plain ones. Undefined for any other value. One that is as in `held` is that very object.
   */
  encode(value: unknown, held: readonly JsonObject[] = []): JsonObject[] | undefined {
    if (!Array.isArray(value)) return undefined;
    const messages: JsonObject[] = [];
    for (const item of value) {
      const stored = this.#encode(item as object, held[messages.length]);
      if (!stored) return undefined;
      messages.push(stored);
    }
    return messages;
  }

  #encode(item: object, held: JsonObject | undefined): JsonObject | undefined {
    const known = held && this.#images.get(held);
    if (known && hasImage(item, known)) return held;
    const isMessage = isKnownMessage(item);
    const encoded = isMessage ? encodeMessage(item, 1) : encodePlainMessage(item);
    const stored = same(encoded, held) ? held : encoded;
    // Another class could keep what it is encoded from where no image sees it.
    const image = stored && (isMessage || item.constructor === Object) && imageOf(item);
    if (image) this.#images.set(stored, image);
    return stored;
  }
}

function encodePlainMessage(item: unknown): JsonObject | undefined {
  const plain = encode(item);
  return !isObject(plain) || "$" in plain || "lc" in plain ? undefined : { ...plain, lc: "d" };
}

/** Makes new objects from stored ones. Whatever `forget` has cut comes out as what is left of it. */
export class Decoder {
  /** LangChain's other objects, such as documents, which only an asynchronous call can make. */
  readonly #loaded = new Map<Json, unknown>();

  /** Calls `decode`, and if it met objects that need loading, once more with those at hand. */
  static async run<T>(decode: (decoder: Decoder) => T): Promise<T> {
    const decoder = new Decoder();
    const result = decode(decoder);
    if (decoder.#loaded.size === 0) return result;
    for (const stored of decoder.#loaded.keys()) {
      decoder.#loaded.set(stored, await load(JSON.stringify(stored)));
    }
    return decode(decoder);
  }

  readonly value = (stored: Json | undefined): unknown => {
    if (typeof stored !== "object" || stored === null) return stored;
    if (!isObject(stored)) return stored.map(this.value);
    if (stored.$ !== undefined) return this.#tagged(stored);
    return mapValues(stored, this.value);
  };

  readonly message = (stored: JsonObject): unknown => {
    if (stored.lc === "d") {
      const plain = this.value(stored) as Fields;
      delete plain.lc;
      return plain;
    }
    const { $c: className, ...fields } = isObject(stored.lc)
      ? (this.value(stored.lc) as Fields)
      : {};
    const type = CLASS_BY_NAME.get(className) ?? CLASS_BY_ROLE.get(stored.role as string);
    if (type === undefined || type === ChatMessage) fields.role = stored.role;
    fields.content = this.value(stored.content);
    if (stored.name !== undefined) fields.name = this.value(stored.name);
    if (stored.id !== undefined) fields.id = this.value(stored.id);
    if (stored.tool_call_id !== undefined) fields.tool_call_id = this.value(stored.tool_call_id);
    if (Array.isArray(stored.tool_calls)) fields.tool_calls = stored.tool_calls.map(this.#toolCall);
    return new (type ?? ChatMessage)(fields as never);
  };

  readonly #toolCall = (stored: JsonObject): Fields => {
    const { name, arguments: text = "{}" } = isObject(stored.function) ? stored.function : {};
    return {
      name: this.value(name),
      args: this.value(parseArguments(text as string)),
      ...(stored.id !== undefined && { id: this.value(stored.id) }),
      ...(stored.lc === undefined ? { type: "tool_call" } : (this.value(stored.lc) as Fields)),
    };
  };

  #tagged({ $: tag, $s: name, v: content = null }: JsonObject): unknown {
    const text = content as string;
    switch (tag) {
      case "u":
        return undefined;
      case "n":
        return NaN;
      case "+":
        return Infinity;
      case "-":
        return -Infinity;
      case "-0":
        return -0;
      case "go":
        return { node: name, args: this.value(content) };
      case "i":
        return { id: name, value: this.value(content) };
      case "ms":
        return (content as JsonObject[]).map(this.message);
      // Python's tuple, UUID and date without a time.
      case "t":
      case "id":
      case "dy":
        return this.value(content);
      case "I":
        return /^-?\d+$/.test(text) ? BigInt(text) : text;
      case "D":
        return new Date(content === null ? NaN : text.replace(" ", "T"));
      case "b":
        return bytesOf(text);
      case "m":
        return this.message(content as JsonObject);
      case "sn":
        return new DeltaSnapshot(this.value(content));
      case "S":
        return new Set(this.value(content) as unknown[]);
      case "M":
        return new Map(this.value(content) as [unknown, unknown][]);
      case "d":
        return Object.fromEntries(this.value(content) as [string, unknown][]);
      case "re":
        return parseRegExp(...(content as [string, string]));
      case "e": {
        const [name, message] = content as [string, string];
        return Object.defineProperty(new Error(message), "name", { value: name, writable: true });
      }
      case "lc":
        if (!this.#loaded.has(content)) this.#loaded.set(content, undefined);
        return this.#loaded.get(content);
      default:
        throw new InvalidError(
          `a value with the tag ${JSON.stringify(tag)} is an object that only Python has`,
        );
    }
  }
}

/** `forget` keeps JSON in a string valid, unless the text to forget is all of it. */
function parseArguments(text: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return {};
  }
}

/** A cut may leave a pattern's brackets unbalanced. */
function parseRegExp(source: string, flags: string): RegExp | string {
  try {
    return new RegExp(source, flags);
  } catch {
    return source;
  }
}
