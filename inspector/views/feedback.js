import { call } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { words } from "../core/format.js";
import { membersOf, textOf } from "../core/json.js";
import {
  badge,
  choice,
  field,
  form,
  growing,
  row,
  section,
  storedValue,
  submit,
  when,
} from "../core/widgets.js";

const KINDS = {
  wrong_fact: "Wrong fact",
  missed_step: "Missed step",
  wrong_tone: "Wrong tone",
  failure: "Other failure",
  success: "Good reply",
};

/** @param {string} kind */
export const kindBadge = (kind) => badge(words(kind), kind === "success" ? "good" : "bad");

/** A report, or any other note. @param {Api.Answers["note"]["notes"][number]} entry */
function noteCard({ note, author, time }) {
  const { kind, key, text } = membersOf(membersOf(note).feedback);
  return h(
    "div",
    "card",
    Object.hasOwn(KINDS, textOf(kind))
      ? row(kindBadge(textOf(kind)), h("span", "key", textOf(key)), h("span", "text", textOf(text)))
      : storedValue(note),
    h("div", "row meta", h("bdi", "", author), when(time)),
  );
}

/** A commit's reports, and a form for one more. @param {import("../workspace.js").Scene} scene */
export async function feedbackView({ context, commit }) {
  const about = { context, rev: commit.commit };
  const notes = h("div", { "aria-live": "polite" });
  const readNotes = async () => fill(notes, growing((await call("note", about)).notes, noteCard));
  await readNotes();

  const kind = choice(KINDS);
  const key = h("input", { placeholder: "Key, if known", size: 14 });
  const text = h("input", { placeholder: "What happened?" });
  kind.onchange = () => (key.disabled = kind.value !== "wrong_fact");
  const send = async () => {
    await call("feedback", {
      ...about,
      kind: kind.value,
      key: key.disabled ? "" : key.value,
      text: text.value,
    });
    key.value = text.value = "";
    await readNotes();
  };
  return section(
    "Feedback on this reply",
    form(
      "row report writes",
      send,
      field("Kind", kind),
      field("Fact", key),
      field("Comment", text),
      submit("Report"),
    ),
    notes,
  );
}
