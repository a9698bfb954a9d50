import { call, unlessMissing } from "../core/api.js";
import { h } from "../core/dom.js";
import { shortId } from "../core/format.js";
import {
  button,
  hint,
  link,
  listed,
  row,
  section,
  storedValue,
  trustBadge,
  when,
} from "../core/widgets.js";
import { openForget } from "./forget.js";

const CHANGES_MAX = 50;

/** @param {Api.Decision | Api.Notice} entry */
export const auditCard = ({ message, time }) =>
  h("div", "card", h("div", "text", message), h("div", "meta", time && when(time)));

/** Who wrote a fact, and what else happened to it. @param {import("../workspace.js").Scene} scene */
export async function blameView({ context, route, rev, state, reload }) {
  const { key = "" } = route;
  const seen = Boolean(route.seen);
  const [blame, log, audit, { facts }] = await Promise.all([
    call("blame", { context, rev, key, seen }).catch(unlessMissing),
    call("log", { context, rev, key, limit: CHANGES_MAX, page: "" }),
    call("audit", { context, key }),
    state,
  ]);
  const entry = blame?.facts[0];
  const inputs = facts.find((fact) => fact.key === key)?.derived_from ?? [];
  const keys = new Set(facts.map((fact) => fact.key));
  return h(
    "div",
    "sheet",
    h(
      "div",
      "row spread",
      h("h2", "key title", key),
      button("Forget…", () => openForget(context, reload, key), "danger writes"),
    ),
    seen &&
      h(
        "p",
        "notice",
        "This is the fact as the model was given it, before this commit. ",
        link({ ...route, seen: "" }, "See it after the commit"),
      ),
    entry
      ? section(
          "Written by",
          h(
            "div",
            "card",
            storedValue(entry.value),
            h(
              "div",
              "row meta",
              trustBadge(entry.trust),
              h("bdi", "", entry.source),
              h("bdi", "", entry.author),
              `turn ${entry.turn}`,
              when(entry.time),
            ),
            row(
              link(
                { context: entry.inherited_from || context, rev: entry.commit },
                `Open ${shortId(entry.commit)}`,
                entry.inherited_from && ` in ${entry.inherited_from}`,
              ),
              h("bdi", "", entry.message),
            ),
          ),
        )
      : hint(seen ? "This fact was not live then." : "This fact is not live at this commit."),
    listed("Derived from", inputs, (input) =>
      h("div", "card key", keys.has(input) ? link({ ...route, key: input }, input) : input),
    ),
    listed("Changes", log.commits, (commit) =>
      h(
        "div",
        "card",
        link({ context, rev: commit.commit, view: "diff" }, commit.message || commit.summary),
        h(
          "div",
          "row meta",
          h("code", "", shortId(commit.commit)),
          `turn ${commit.turn}`,
          h("bdi", "", commit.author),
          when(commit.time),
        ),
      ),
    ),
    (log.next || log.commits.length === CHANGES_MAX) &&
      hint("There may be older changes. Step back to see them."),
    listed("Disputes", audit.decisions.toReversed(), auditCard),
  );
}
