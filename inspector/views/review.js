import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import {
  Actions,
  badge,
  field,
  form,
  hint,
  link,
  listed,
  row,
  storedValue,
  submit,
  when,
} from "../core/widgets.js";
import { auditCard } from "./blame.js";
import { provenance } from "./facts.js";

/** @typedef {(key: string, how: { choice?: string, value?: Api.Json }) => Promise<void>} Resolve */

/** What a person typed: JSON as it is written, or else a string. @param {string} text */
function typedValue(text) {
  try {
    JSON.parse(text);
    return text;
  } catch {
    return JSON.stringify(text);
  }
}

/** @param {Api.ReviewClaim} claim @param {Resolve} resolve */
function claimCard({ key, standing, offered, offered_by }, resolve) {
  const actions = new Actions();
  const own = h("input", { required: true, placeholder: "Text, or JSON" });
  /** @param {string} title @param {Api.Fact | undefined} fact @param {string} otherwise @param {Node} action */
  const side = (title, fact, otherwise, action) =>
    h(
      "div",
      "lines",
      h("h4", "", title),
      fact ? [storedValue(fact.value), provenance(fact)] : hint(otherwise),
      row(action),
    );
  return h(
    "article",
    "card",
    h("h3", "key", key),
    h(
      "div",
      "columns",
      side(
        "Standing",
        standing,
        "No value.",
        actions.button("Keep this", () => resolve(key, { choice: "reject" }), "writes"),
      ),
      side(
        "Offered",
        offered,
        `${offered_by} wants it removed.`,
        actions.button("Take this", () => resolve(key, { choice: "accept" }), "writes"),
      ),
    ),
    form(
      "row writes",
      () => resolve(key, { value: typedValue(own.value) }),
      field("Or another value", own),
      submit("Set", ""),
    ),
    actions.failure,
  );
}

/** @param {Api.Fact} fact @param {Resolve} resolve */
function doubtCard(fact, resolve) {
  const actions = new Actions();
  return h(
    "article",
    "card",
    h(
      "div",
      "row spread",
      h("h3", "key", fact.key),
      row(
        actions.button("Confirm", () => resolve(fact.key, { choice: "accept" }), "writes"),
        actions.button("Deprecate", () => resolve(fact.key, { choice: "reject" }), "writes"),
      ),
    ),
    storedValue(fact.value),
    provenance(fact),
    actions.failure,
  );
}

/** @param {import("../workspace.js").Scene} scene @param {Api.Receipt} erasure */
function erasureCard({ context, reload }, erasure) {
  const { scope, key, status, erase_at, receipt, values_removed, values_redacted, prefix } =
    erasure;
  const actions = new Actions();
  const restore = () => call("restore", { context, receipt: Number(receipt), prefix }).then(reload);
  return h(
    "article",
    "card",
    h(
      "div",
      "row spread",
      row(badge(status), h("span", "key", key || `a ${scope}`)),
      status === "hidden" &&
        actions.button(prefix ? `Restore all under ${prefix}` : "Restore", restore, "writes"),
    ),
    h(
      "div",
      "meta",
      counted(values_removed + values_redacted, "value"),
      status === "hidden" && erase_at && [" · erased ", when(erase_at)],
      Boolean(erasure.backups_behind) && " · a folder of backups has yet to be told",
      erasure.may_remain_in && ` · bytes may remain in ${erasure.may_remain_in}`,
    ),
    actions.failure,
  );
}

/** What waits for a person, on the chosen branch or else `main`. @param {import("../workspace.js").Scene} scene */
export async function reviewView(scene) {
  const { context, refs, reload } = scene;
  const branch = scene.branch ?? "main";
  const [review, audit] = await Promise.all([
    call("review", { context, rev: branch }),
    call("audit", { context }),
  ]);
  /** @type {Resolve} With `expect`, a person settles only what they have seen. */
  const resolve = (key, { choice, value }) =>
    call("resolve", { context, key, branch, choice, expect: review.commit }, { value }).then(
      reload,
    );
  const doubts = [
    ...new Map([...review.doubtful, ...review.unverified].map((fact) => [fact.key, fact])).values(),
  ];
  const sandboxes = refs.branches.filter(({ name }) => name !== "main");
  const waiting = [
    listed(`Conflicts on ${branch}`, review.conflicts, (claim) => claimCard(claim, resolve)),
    listed("Sandboxes", sandboxes, ({ name, turn, expires_at }) =>
      h(
        "div",
        "card row spread",
        row(
          badge(name, "accent"),
          h("span", "meta", `turn ${turn}`, expires_at && [" · expires ", when(expires_at)]),
        ),
        link({ context, view: "merge", branch: name }, "Review and merge"),
      ),
    ),
    listed(`Facts to confirm on ${branch}`, doubts, (fact) => doubtCard(fact, resolve)),
    listed("Holds", review.holds, ({ key, message }) =>
      h("div", "card", h("h3", "key", key), message),
    ),
  ];
  return h(
    "div",
    "sheet",
    waiting.some(Boolean)
      ? waiting
      : h("p", "notice good", `Nothing on ${branch} waits for a person.`),
    listed("Forgotten", audit.erasures.toReversed(), (erasure) => erasureCard(scene, erasure)),
    listed("Alerts", audit.alerts.toReversed(), auditCard),
    listed("Decisions", audit.decisions.toReversed(), auditCard),
  );
}
