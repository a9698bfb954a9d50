import { messagesOf, messageView } from "../chat/message.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, number } from "../core/format.js";
import { indented, textOf } from "../core/json.js";
import {
  badge,
  folded,
  growing,
  hint,
  link,
  longText,
  row,
  section,
  trustBadge,
} from "../core/widgets.js";
import { feedbackView } from "./feedback.js";

/** @import { Route } from "../core/route.js" */
/** @import { Scene } from "../workspace.js" */

const SHARES = /** @type {const} */ (["system", "tools", "summaries", "facts", "history"]);
const TEXT_LENGTH_MAX = 100_000;
/** @type {Record<string, string>} */
const REASONS = { budget: "over the budget", layer: "over its layer's share" };

/** @param {Api.Prompt} prompt */
function budgetBar({ spent: given, tokens }) {
  const spent = { tools: 0, ...given };
  const shares = SHARES.filter((share) => share in given);
  const segments = shares.map((share) => {
    const segment = h("span", `share-${share}`);
    segment.style.width = `${(100 * spent[share]) / spent.budget}%`;
    return segment;
  });
  return section(
    `${number(tokens)} of ${counted(spent.budget, "token")}`,
    h("div", { class: "budget", "aria-hidden": "true" }, segments),
    h(
      "div",
      "row legend",
      shares.map((share) =>
        h("span", "", h("i", `share-${share}`), `${share} `, h("strong", "", number(spent[share]))),
      ),
      h("span", "", h("i"), "unused ", h("strong", "", number(spent.budget - tokens))),
    ),
  );
}

/**
 * @typedef {object} PromptReceipt
 * @property {string} commit
 * @property {number} messages
 * @property {{ key: string, source: string, trust: string }[]} [facts]
 * @property {{ over_budget?: number, summarised?: number, unusable?: number, shortened?: number,
 *   facts?: { key: string, why: string }[], more_facts?: number }} left_out
 */

/** @param {Route} blamed Where a fact leads. @param {Api.Prompt} prompt @param {string[]} reliedOn */
function contents(blamed, prompt, reliedOn) {
  /** @type {PromptReceipt} */
  const { facts = [], messages, left_out: out } = JSON.parse(prompt.receipt);
  const blame = (/** @type {string} */ key) =>
    h("span", "key", link({ ...blamed, view: "blame", key }, key));
  const missing = [
    out.over_budget && `${counted(out.over_budget, "message")} over the budget`,
    out.summarised && `${counted(out.summarised, "message")} replaced by a summary`,
    out.unusable && `${counted(out.unusable, "message")} that the format can't hold`,
    out.shortened && `${number(out.shortened)} shown only in part`,
    out.more_facts && `${counted(out.more_facts, "fact")} besides those named here`,
  ].flatMap((line) => (line ? [h("div", "", line)] : []));
  const absent = (out.facts ?? []).map(({ key, why }) =>
    row(blame(key), badge(REASONS[why] ?? why, "warn")),
  );
  return h(
    "div",
    "columns",
    section(
      `In the prompt: ${counted(messages, "message")}, ${counted(facts.length, "fact")}`,
      growing(
        facts,
        ({ key, source, trust }) =>
          row(
            blame(key),
            trustBadge(trust),
            h("bdi", "meta", source),
            reliedOn.includes(key) && badge("relied on", "accent"),
          ),
        "lines",
      ),
    ),
    section(
      "Left out",
      missing.length + absent.length > 0 ? h("div", "lines", missing, absent) : hint("Nothing."),
    ),
  );
}

/** Each provider has its own name and shape for it. @param {Api.Prompt} prompt */
function systemText({ system, instructions, systemInstruction }) {
  /** @type {string | { text: string }[] | { parts: { text: string }[] }} */
  const given = JSON.parse(system ?? instructions ?? systemInstruction ?? '""');
  if (typeof given === "string") return given;
  return ("parts" in given ? given.parts : given).map(({ text }) => text).join("\n\n");
}

/** @param {Route} blamed @param {Api.Prompt} prompt @param {string[]} reliedOn */
const promptParts = (blamed, prompt, reliedOn = []) => [
  budgetBar(prompt),
  ...(prompt.warnings ?? []).map(({ message }) => h("p", "notice warn", message)),
  contents(blamed, prompt, reliedOn),
  section(
    "The prompt",
    Object.entries({ Settings: prompt.settings, Tools: prompt.tools }).map(
      ([title, json]) =>
        json && folded([badge(title)], () => longText(indented(json), "code"), "tool"),
    ),
    [prompt.text, systemText(prompt)].map(
      (text) => text && longText(text, "code card prompt", TEXT_LENGTH_MAX),
    ),
    growing(
      messagesOf(prompt.messages ?? prompt.input ?? prompt.contents ?? [], prompt.parts),
      (it) => messageView(it),
      "messages",
    ),
  ),
];

/** What the model was given before it wrote this commit. @param {Scene} scene */
export async function promptView(scene) {
  const { context, commit, route } = scene;
  const [why, feedback] = await Promise.all([
    call("why", { context, rev: commit.commit, parts: true }),
    feedbackView(scene),
  ]);
  const blamed = { context, rev: commit.commit, seen: "1" };
  const [bar, ...rest] = why.prompt ? promptParts(blamed, why.prompt, why.relied_on) : [];
  return h(
    "div",
    "sheet",
    h(
      "p",
      `notice ${why.exact ? "good" : "warn"}`,
      why.exact ? "This is exactly what the model was given before this commit." : textOf(why.note),
      why.trace_id && [" Trace ", h("code", "", why.trace_id), ". "],
      " ",
      link({ ...route, view: "next" }, "See the next prompt"),
    ),
    bar,
    rest.slice(0, -1),
    feedback,
    rest.at(-1),
  );
}

/**
 * What a model would be given after this commit. It goes by id, because a render of a branch counts
 * as an agent's: towards health, a canary's results and the breaker.
 * @param {Scene} scene
 */
export async function nextPromptView(scene) {
  const at = { context: scene.context, rev: scene.commit.commit };
  const prompt = await call("render", { ...at, parts: true });
  return h(
    "div",
    "sheet",
    h(
      "p",
      "notice",
      "This is what a model would be given right after this commit, with the policy's budget.",
    ),
    promptParts(at, prompt),
  );
}
