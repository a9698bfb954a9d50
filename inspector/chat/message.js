import { h } from "../core/dom.js";
import { indented, textOf } from "../core/json.js";
import { Actions, badge, button, folded, longText, openDialog } from "../core/widgets.js";
import { readMessage } from "./parts.js";

const PREVIEW_LENGTH = 140;

/** @param {import("./parts.js").Part} part */
function partView({ kind, content, name, isError }) {
  if (kind === "text") return longText(content, "text bubble");
  if (kind === "json") return longText(indented(content), "code bubble");
  if (kind === "media") return badge(content);
  const text = kind === "reasoning" ? content : textOf(content);
  const isJson = kind !== "reasoning" && content[0] !== '"';
  return folded(
    [
      badge(isError ? "error" : kind, isError ? "bad" : ""),
      name && h("strong", "", name),
      h("bdi", "preview", text.slice(0, PREVIEW_LENGTH)),
    ],
    () => longText(isJson ? indented(content) : text, "code"),
    "tool",
  );
}

/** @param {Api.Json} json @param {() => Promise<void>} [explain] Shows the prompt behind a reply. */
export function messageView(json, explain) {
  const { speaker, name, parts } = readMessage(json);
  const actions = new Actions();
  return h(
    "article",
    `message from-${speaker}`,
    h(
      "header",
      "",
      h(
        "bdi",
        "speaker",
        speaker === "other" ? name || "message" : name ? `${speaker} · ${name}` : speaker,
      ),
      speaker === "assistant" && explain && actions.button("Why?", explain, "quiet why"),
      button(
        "JSON",
        () => openDialog("As stored", longText(indented(json), "code", 100_000)),
        "quiet raw",
      ),
    ),
    parts.map(partView),
    actions.failure,
  );
}
