import { h } from "../core/dom.js";
import { indented } from "../core/json.js";
import { Actions, badge, button, folded, longText, openDialog } from "../core/widgets.js";

const PREVIEW_LENGTH = 140;

/** @typedef {Api.MessageParts & { json: Api.Json }} Message As the daemon reads it, and as stored. */

/** @param {Api.Json[]} stored @param {Api.MessageParts[]} [read] @returns {Message[]} */
export const messagesOf = (stored, read = []) =>
  read.map((each, i) => ({ ...each, json: stored[i] }));

/** @param {Api.MessagePartsPart} part */
function textView({ kind, text, name, is_error }) {
  if (kind === "text") return text && longText(text, "text bubble");
  if (kind === "unknown") return longText(text, "code bubble");
  return folded(
    [
      badge(is_error ? "error" : kind, is_error ? "bad" : ""),
      name && h("strong", "", name),
      h("bdi", "preview", text.slice(0, PREVIEW_LENGTH)),
    ],
    () => longText(text || "[redacted]", "code"),
    "tool",
  );
}

// An image is never fetched, since that would tell a stranger who is reading.
/** @param {Api.MessagePartsPart} part */
const partView = (part) => [
  textView(part),
  ...(part.attachments ?? []).map(({ type, name }) =>
    badge(`[${name ?? (type.startsWith("image/") ? "image" : "file")}]`),
  ),
];

/** @param {Message} message @param {() => Promise<void>} [explain] Shows the prompt behind a reply. */
export function messageView({ speaker, name, parts, json }, explain) {
  const side = ["user", "assistant", "system", "tool"].includes(speaker) ? speaker : "other";
  const actions = new Actions();
  return h(
    "article",
    `message from-${side}`,
    h(
      "header",
      "",
      h("bdi", "speaker", name ? `${speaker} · ${name}` : speaker),
      speaker === "assistant" && explain && actions.button("Why?", explain, "quiet why"),
      button(
        "JSON",
        () => openDialog("As stored", longText(indented(json), "code", 100_000)),
        "quiet raw",
      ),
    ),
    parts.flatMap(partView),
    actions.failure,
  );
}
