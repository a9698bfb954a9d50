// The store as a whole: finding a context, and the health and feedback of a prefix.
import { call, pages } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { go, href } from "../core/route.js";
import {
  continued,
  badge,
  field,
  form,
  growing,
  hint,
  problem,
  row,
  section,
  submit,
  when,
} from "../core/widgets.js";
import { untilForgotten } from "../history/live.js";
import { digestView } from "./digest.js";
import { healthView } from "./health.js";
import { emptyStorePage } from "./trouble.js";

/** @import { Route } from "../core/route.js" */

/** @param {Api.HitsHit} hit */
function hitCard({ context, inherited_from, commit, key, turn, snippet }) {
  const place = { context: inherited_from || context, rev: commit, key, view: key && "blame" };
  return h(
    "a",
    { class: "card", href: href(place) },
    row(h("bdi", "key", context), badge(key || "message"), h("span", "meta", `turn ${turn}`)),
    h("div", "text", snippet),
  );
}

/** @param {Route} route */
async function searchResults({ q, prefix }) {
  const { hits, total } = await call("search", { text: q, prefix, limit: 50 });
  const count = total > hits.length ? `the best ${hits.length} of ${number(total)}` : total;
  const contexts = hits.map(({ context }) => context);
  return section(
    `In messages and facts (${count})`,
    total > 0
      ? await untilForgotten(contexts, growing(hits, hitCard))
      : hint("Nothing on main has all of these words."),
  );
}

/** The next names that match, or nothing. @param {AsyncGenerator<Api.Answers["ls"], void>} names @returns {Promise<HTMLElement | undefined>} */
async function nextNames(names) {
  let page = (await names.next()).value;
  while (page?.contexts.length === 0) page = (await names.next()).value;
  if (!page) return undefined;
  const more = page.next && continued("Further contexts", () => nextNames(names));
  const list = growing(
    page.contexts,
    ({ name, updated_at }) =>
      h(
        "a",
        { class: "card row spread", href: href({ context: name }) },
        h("bdi", "key", name),
        h("span", "meta", when(updated_at)),
      ),
    "cards names",
  );
  return h("div", "lines", list, more);
}

/** @param {Route} route */
async function contextsView(route) {
  const { q, prefix } = route;
  const hits = h("div");
  // The first search builds an index, which the names need not wait for.
  if (q)
    searchResults(route)
      .catch(problem)
      .then((found) => fill(hits, found));
  const names = await nextNames(pages("ls", { prefix, containing: q }));
  if (!names && !q && !prefix) return emptyStorePage();
  return h(
    "div",
    "sheet",
    section(q ? "By name" : "Contexts", names ?? hint("No context has such a name.")),
    hits,
  );
}

const VIEWS = [
  { name: undefined, title: "Contexts", draw: contextsView },
  { name: "health", title: "Health", draw: healthView },
  { name: "digest", title: "Feedback", draw: digestView },
];

/** @param {Route} route */
export function homePage(route) {
  const current = VIEWS.find(({ name }) => name === route.view) ?? VIEWS[0];
  const prefix = h("input", { value: route.prefix, placeholder: "The whole store" });
  const content = h("div", "stage", h("div", "sheet", hint("Loading…")));
  current
    .draw(route)
    .catch(problem)
    .then((view) => fill(content, view));
  return h(
    "main",
    "home",
    h(
      "div",
      "bar",
      h(
        "nav",
        { class: "tabs", "aria-label": "Views" },
        VIEWS.map(({ name, title }) =>
          h(
            "a",
            {
              href: href({ prefix: route.prefix, view: name }),
              "aria-current": name === current.name && "page",
            },
            title,
          ),
        ),
      ),
      form(
        "row inline",
        () => go({ ...route, prefix: prefix.value }),
        field("Prefix", prefix),
        submit("Apply", ""),
      ),
    ),
    content,
  );
}
