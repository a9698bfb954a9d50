import { fill, h } from "../core/dom.js";
import { duration, number } from "../core/format.js";
import {
  badge,
  folded,
  growing,
  hint,
  link,
  row,
  storedValue,
  trustBadge,
} from "../core/widgets.js";
import { decayChart } from "./charts.js";

/** Where a fact comes from, and how far it is trusted. @param {Api.Fact} fact */
export const provenance = (fact) =>
  h(
    "div",
    "row meta",
    trustBadge(fact.trust),
    h("bdi", "", fact.source),
    fact.confidence < 1 && h("span", "", `confidence ${fact.confidence}`),
    fact.pii && badge("personal"),
    fact.inherited_from && link({ context: fact.inherited_from }, `from ${fact.inherited_from}`),
  );

/** @param {string} end @param {number} now */
const expiry = (end, now) =>
  h(
    "time",
    { datetime: end, title: end },
    `expires in ${duration(Math.max(0, Date.parse(end) - now) / 1000)}`,
  );

/** The daemon keeps dozens of these, which would bury the rest. @param {Api.Fact} fact */
const isAnchor = ({ key, kind }) => kind === "anchor" && key.startsWith("anchor/");

/** The panel of facts. It outlives a step to another commit, so that its filter does. */
export class FactsPanel {
  #draw = () => {};
  #title = h("h2", "", "Facts");
  #filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter facts",
    oninput: () => this.#draw(),
  });
  #list = h("div", "scroller");
  element = h(
    "aside",
    { class: "facts", "aria-label": "Facts" },
    h("header", "bar", this.#title, this.#filter),
    this.#list,
  );

  clear() {
    this.#draw = () => {};
    fill(this.#title, "Facts");
    fill(this.#list);
  }

  /** @param {import("../workspace.js").Scene} scene @param {import("../chat/state.js").State} state */
  show({ context, route, commit, branch }, { facts, deprecated }) {
    const now = branch ? Date.now() : Date.parse(commit.time);
    const blame = (/** @type {string} */ key) =>
      link({ context, rev: route.rev, view: "blame", key }, key);
    /** @param {Api.Fact} fact */
    const card = (fact) =>
      h(
        "article",
        `fact${fact.key === route.key ? " current" : ""}`,
        h(
          "div",
          "row spread",
          h("h3", "key", blame(fact.key)),
          h("div", "weight", decayChart(fact, commit.turn), fact.weight.toFixed(2)),
        ),
        storedValue(fact.value),
        provenance(fact),
        h(
          "div",
          "meta",
          `${fact.layer} ${fact.kind} · turn ${fact.turn} · `,
          fact.valid_until ? expiry(fact.valid_until, now) : "no expiry",
        ),
      );
    this.#draw = () => {
      const wanted = this.#filter.value.toLowerCase();
      const matches = (/** @type {string[]} */ ...texts) =>
        texts.some((text) => text.toLowerCase().includes(wanted));
      const live = facts.filter(({ key, value, source }) => matches(key, value, source));
      const isFolded = (/** @type {Api.Fact} */ fact) =>
        !wanted && fact.key !== route.key && isAnchor(fact);
      const anchors = live.filter(isFolded);
      const gone = deprecated.filter(({ key }) => matches(key));
      fill(
        this.#list,
        growing(
          live.filter((fact) => !isFolded(fact)),
          card,
          "stack",
        ),
        anchors.length > 0 &&
          folded(`Anchors (${number(anchors.length)})`, () => growing(anchors, card, "stack")),
        growing(
          gone,
          ({ key, reason }) =>
            h("article", "fact gone", row(h("h3", "key", blame(key)), badge(reason))),
          "stack",
        ),
        live.length + gone.length === 0 &&
          hint(wanted ? "No fact matches." : "There are no facts at this commit."),
      );
    };
    fill(this.#title, `Facts (${number(facts.length)})`);
    this.#draw();
  }
}
