import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, number, shortId } from "../core/format.js";
import { badge, hint, link, listed, row } from "../core/widgets.js";
import { untilForgotten } from "../history/live.js";
import { kindBadge } from "./feedback.js";

/** @param {Api.DigestGroup} group @param {number} total @param {boolean} isFact */
function groupCard(group, total, isFact) {
  const { name, held_by, examples = [] } = group;
  const context = held_by || examples[0]?.context;
  const counts = /** @type {const} */ ([
    [group.named, "naming it", "bad"],
    [group.wrong_fact, "wrong fact", ""],
    [group.missed_step, "missed step", ""],
    [group.wrong_tone, "wrong tone", ""],
    [group.successes, "good", "good"],
  ]);
  return h(
    "article",
    "card",
    h(
      "div",
      "row spread",
      h("h3", "key", isFact && context ? link({ context, view: "blame", key: name }, name) : name),
      row(
        h("meter", { value: group.reports, max: total, "aria-label": "Share of the reports" }),
        counted(group.reports, "report"),
      ),
    ),
    row(
      counts.map(([count, label, tone]) => count > 0 && badge(`${number(count)} ${label}`, tone)),
      held_by && h("span", "meta", `Mend it in ${held_by}`),
    ),
    examples.map(({ context, commit, kind, text }) =>
      h(
        "div",
        "row meta",
        kindBadge(kind),
        link({ context, rev: commit, view: "prompt" }, `${context} ${shortId(commit)}`),
        h("bdi", "", text),
      ),
    ),
  );
}

/** Reported failures, by what was in their prompts. @param {import("../core/route.js").Route} scope */
export async function digestView({ context, prefix }) {
  const digest = await call("digest", { context, prefix });
  if (digest.reports === 0) {
    return h(
      "div",
      "sheet",
      hint("No failure has been reported. To report one, choose “Why?” beside a reply."),
    );
  }
  const sheet = h(
    "div",
    "sheet",
    h(
      "h2",
      "title",
      `${counted(digest.reports, "report")} on ${counted(digest.replies, "reply", "replies")}`,
    ),
    digest.without_receipt > 0 &&
      h(
        "p",
        "notice warn",
        `${counted(digest.without_receipt, "reply", "replies")} had no receipt, and so can't be grouped.`,
      ),
    digest.partial &&
      h("p", "notice warn", "There is more than one digest holds. Choose a narrower prefix."),
    listed("Facts in their prompts", digest.facts, (group) =>
      groupCard(group, digest.reports, true),
    ),
    listed("Sources of those facts", digest.sources, (group) =>
      groupCard(group, digest.reports, false),
    ),
  );
  // The view of one context is drawn again when that forgets something.
  if (context) return sheet;
  const groups = [...(digest.facts ?? []), ...(digest.sources ?? [])];
  const quoted = groups.flatMap(({ examples = [] }) => examples.map((each) => each.context));
  return untilForgotten(quoted, sheet);
}
