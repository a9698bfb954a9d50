import { messagesOf, messageView } from "../chat/message.js";
import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, shortId } from "../core/format.js";
import { indented } from "../core/json.js";
import { go } from "../core/route.js";
import {
  continued,
  field,
  form,
  hint,
  link,
  listed,
  longText,
  section,
  storedValue,
  submit,
} from "../core/widgets.js";
import { provenance } from "./facts.js";

/** @param {"added" | "removed"} look @param {import("../core/dom.js").Child[]} children */
const side = (look, ...children) =>
  h(
    "div",
    `change ${look}`,
    h("span", { class: "sign", role: "img", "aria-label": look }, look === "added" ? "+" : "−"),
    h("div", "", ...children),
  );

/** @param {"added" | "removed"} look @param {Api.Fact} [fact] */
const factSide = (look, fact) => fact && side(look, storedValue(fact.value), provenance(fact));

/** @param {"added" | "removed"} look @param {Api.Attachment} attachment */
const attachmentSide = (look, { id, name, type, size }) =>
  side(look, h("bdi", "", name ?? id), " ", h("span", "meta", `${type}, ${counted(size, "byte")}`));

/**
 * Something that a state holds beside its facts and messages, before and after.
 * @param {string} title @param {Api.Diff} diff @param {(rev: string) => Promise<string>} read
 */
async function documentChange(title, { from, to }, read) {
  const [before, after] = await Promise.all([from, to].map(read));
  const shown = (/** @type {string} */ text) => (text ? longText(text, "code") : hint("None."));
  return section(
    title,
    h("div", "card", side("removed", shown(before)), side("added", shown(after))),
  );
}

/** @param {string} context @param {Api.Diff} diff */
const documentChanges = (context, diff) =>
  Promise.all([
    diff.policy_changed &&
      documentChange(
        "The policy changed",
        diff,
        async (rev) => (await call("policy/show", { context, rev })).policy ?? "",
      ),
    diff.inherits_changed &&
      documentChange("What it inherits changed", diff, async (rev) => {
        const { inherits = [] } = await call("show", { context, rev, page: "" });
        return inherits.map((each) => JSON.stringify(each)).join("\n");
      }),
    .../** @type {const} */ (["tools", "settings"]).map(
      (name) =>
        diff[name] &&
        documentChange(`The ${name} changed`, diff, async (rev) =>
          indented((await call("show", { context, rev, last: 1 }))[name] ?? ""),
        ),
    ),
  ]);

/** @param {string} context @param {Api.Diff} diff */
function changesIn(context, diff) {
  /** @type {{ key: string, before?: Api.Fact, after?: Api.Fact }[]} */
  const facts = [
    ...diff.changed,
    ...diff.added.map((after) => ({ key: after.key, after })),
    ...diff.removed.map((before) => ({ key: before.key, before })),
  ];
  return [
    listed("Facts", facts, ({ key, before, after }) =>
      h(
        "div",
        "card",
        h(
          "h3",
          "key",
          link({ context, rev: after ? diff.to : diff.from, view: "blame", key }, key),
        ),
        factSide("removed", before),
        factSide("added", after),
      ),
    ),
    listed("Attachments removed", diff.removed_attachments ?? [], (it) =>
      attachmentSide("removed", it),
    ),
    listed("Attachments added", diff.added_attachments ?? [], (it) => attachmentSide("added", it)),
    listed(
      "Messages removed",
      messagesOf(diff.messages.removed, diff.messages.removed_parts),
      (it) => side("removed", messageView(it)),
    ),
    listed("Messages added", messagesOf(diff.messages.added, diff.messages.added_parts), (it) =>
      side("added", messageView(it)),
    ),
  ].filter((part) => part instanceof Node);
}

/** @param {string} context @param {string} from @param {string} to @returns {Promise<HTMLElement>} */
export async function changesView(context, from, to, page = "") {
  const diff = await call("diff", { context, from, to, page, parts: true });
  const documents = page ? [] : await documentChanges(context, diff);
  const changes = [
    ...documents.filter((part) => part instanceof Node),
    ...changesIn(context, diff),
  ];
  const rest =
    diff.next && continued("Show further changes", () => changesView(context, from, to, diff.next));
  return h("div", "sections", changes.length > 0 ? changes : hint("Nothing differs."), rest);
}

/** @param {import("../workspace.js").Scene} scene */
export async function diffView({ context, route, commit }) {
  const start = route.from || commit.parents[0];
  const brief = (/** @type {string} */ rev) => (/^[0-9a-f]{64}$/.test(rev) ? shortId(rev) : rev);
  const from = h("input", { value: brief(start ?? ""), required: true });
  const to = h("input", { value: brief(route.rev || "main"), required: true });
  return h(
    "div",
    "sheet",
    form(
      "row",
      () => go({ ...route, from: from.value.trim(), rev: to.value.trim() }),
      field("From", from),
      field("To", to),
      submit("Compare", ""),
      hint("Or shift-click a commit."),
    ),
    start
      ? await changesView(context, start, commit.commit)
      : hint("Nothing comes before this commit."),
  );
}
