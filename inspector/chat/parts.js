// Reads a stored message of any shape, as engine/prompt/render/parts.cc does: OpenAI's chat and
// Responses items, Anthropic's and LangChain's. Whatever else it meets is shown as its JSON.
import { elementsOf, membersOf, textOf } from "../core/json.js";

/**
 * @typedef {ReturnType<typeof membersOf>} Members
 * @typedef {object} Part
 * @property {"text" | "json" | "media" | "reasoning" | "call" | "result"} kind
 * @property {string} content JSON for the kinds `json`, `call` and `result`, and otherwise text.
 * @property {string} [name]
 * @property {boolean} [isError]
 * @typedef {{ speaker: string, name: string, parts: Part[] }} Message
 */

/** @type {Map<string, string>} */
const SPEAKERS = new Map(
  Object.entries({
    user: ["user", "human"],
    assistant: ["assistant", "ai", "model", "reasoning"],
    system: ["system", "developer"],
    tool: ["tool", "function"],
  }).flatMap(([speaker, roles]) => roles.map((role) => [role, speaker])),
);
const MEDIA = /^(input_)?(image|image_url|audio|video|file|document|computer_screenshot)$/;

/** The first that is there and not null. @param {Members} members @param {string[]} keys */
const first = (members, ...keys) =>
  keys.map((key) => members[key]).find((json) => json && json !== "null");

/** @param {Members} call @returns {Part} */
function callIn(call) {
  const body = { ...call, ...membersOf(first(call, "function", "custom")) };
  const content = first(body, "arguments", "input", "args", "action") ?? "{}";
  return { kind: "call", name: textOf(first(body, "name", "type")), content };
}

/** @param {Members} result @returns {Part} */
function resultIn(result) {
  const content = first(result, "content", "output") ?? '""';
  const blocks = elementsOf(content).map(partIn);
  const isText =
    blocks.length > 0 && blocks.every(({ kind }) => kind === "text" || kind === "media");
  return {
    kind: "result",
    name: textOf(result.name),
    content: isText ? JSON.stringify(blocks.map((block) => block.content).join("\n")) : content,
    isError: result.is_error === "true" || textOf(result.status) === "error",
  };
}

/** @param {Members} block @returns {Part} */
function reasoningIn(block) {
  const summary = elementsOf(block.summary).map((each) => textOf(membersOf(each).text));
  const content = [textOf(first(block, "thinking", "reasoning")), ...summary].join("\n").trim();
  return { kind: "reasoning", content: content || "[redacted]" };
}

/** @param {Api.Json} json One block of a message's content. @returns {Part} */
function partIn(json) {
  if (json[0] === '"') return { kind: "text", content: textOf(json) };
  const block = membersOf(json);
  const type = textOf(block.type);
  if (type.endsWith("tool_result")) return resultIn(block);
  if (/tool_use$|^(tool|function)_call$/.test(type)) return callIn(block);
  if (/thinking$|^reasoning$/.test(type)) return reasoningIn(block);
  // Never fetched: that would tell a stranger who is reading.
  if (MEDIA.test(type))
    return { kind: "media", content: `[${type.replace(/^input_|_url$/g, "")}]` };
  const text = first(block, "text", "refusal");
  const isText = text?.[0] === '"' && /^$|text$|^refusal$/.test(type);
  return isText ? { kind: "text", content: textOf(text) } : { kind: "json", content: json };
}

/** @param {Members} outer @param {Members} body */
function roleOf(outer, body) {
  if (body.role) return textOf(body.role).toLowerCase();
  const type = textOf(outer.type);
  const name = type === "constructor" ? textOf(elementsOf(outer.id).at(-1)) : type;
  return name.toLowerCase().replace(/(?<=.)message(chunk)?$/, "");
}

/** @param {Members} body @returns {Part[]} */
function chatParts(body) {
  const content = first(body, "content", "refusal");
  const blocks = content?.[0] === "[" ? elementsOf(content) : content ? [content] : [];
  // LangChain repeats calls that are also blocks of the content.
  const known = new Set(blocks.map((block) => membersOf(block).id).filter(Boolean));
  const callsOf = (/** @type {Members} */ holder) =>
    [
      ...elementsOf(holder.tool_calls),
      ...elementsOf(holder.invalid_tool_calls),
      first(holder, "function_call"),
    ]
      .filter(Boolean)
      .map(membersOf);
  const own = callsOf(body);
  const calls = own.length > 0 ? own : callsOf(membersOf(body.additional_kwargs));
  return [...blocks.map(partIn), ...calls.filter(({ id }) => !known.has(id)).map(callIn)];
}

/** @param {Api.Json} json @returns {Message} */
export function readMessage(json) {
  const outer = membersOf(json);
  const inner = outer.role ? undefined : outer[outer.lc ? "kwargs" : "data"];
  const body = inner?.[0] === "{" ? membersOf(inner) : outer;
  const role = roleOf(outer, body);
  const speaker = SPEAKERS.get(role) ?? "other";
  if (role === "reasoning") return { speaker, name: "", parts: [reasoningIn(body)] };
  if (role.endsWith("_call")) return { speaker: "assistant", name: "", parts: [callIn(body)] };
  if (speaker === "tool" || role.endsWith("_call_output")) {
    return { speaker: "tool", name: "", parts: [resultIn(body)] };
  }
  const parts = chatParts(body).filter((part) => part.content !== "");
  if (parts.length === 0) parts.push({ kind: "json", content: json });
  const isResults = parts.every(({ kind }) => kind === "result");
  const name = textOf(body.name) || (speaker === "other" ? role : "");
  return { speaker: isResults ? "tool" : speaker, name, parts };
}
