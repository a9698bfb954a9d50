// The views of one context.
import { chatView } from "../chat/chat.js";
import { h } from "../core/dom.js";
import { href } from "../core/route.js";
import { blameView } from "./blame.js";
import { diffView } from "./diff.js";
import { digestView } from "./digest.js";
import { healthView } from "./health.js";
import { mergeView } from "./merge.js";
import { nextPromptView, promptView } from "./prompt.js";
import { reviewView } from "./review.js";

/**
 * @typedef {object} View
 * @property {string | undefined} name In a link.
 * @property {(scene: import("../workspace.js").Scene) => Promise<HTMLElement>} draw
 * @property {string} [title] Of its tab, if it has one.
 * @property {string} [under] The tab that it belongs to otherwise.
 */

/** @type {View[]} */
const VIEWS = [
  { name: undefined, title: "Conversation", draw: chatView },
  { name: "prompt", title: "Prompt", draw: promptView },
  { name: "diff", title: "Diff", draw: diffView },
  { name: "review", title: "Review", draw: reviewView },
  { name: "health", title: "Health", draw: ({ context }) => healthView({ context }) },
  { name: "digest", title: "Feedback", draw: ({ context }) => digestView({ context }) },
  { name: "blame", under: "blame", draw: blameView },
  { name: "next", under: "prompt", draw: nextPromptView },
  { name: "merge", under: "review", draw: mergeView },
];

export const TABS = VIEWS.filter(({ title }) => title);

/** @param {import("../core/route.js").Route} route */
export const viewAt = (route) => VIEWS.find(({ name }) => name === route.view) ?? VIEWS[0];

/** @param {import("../core/route.js").Route} route */
export function tabLinks(route) {
  const { context, rev } = route;
  const { under, name: shown } = viewAt(route);
  const tabs = TABS.map(({ name, title }) =>
    h(
      "a",
      {
        href: href({ context, rev, view: name }),
        "aria-current": name === (under ?? shown) && "page",
      },
      title,
    ),
  );
  return shown === "blame"
    ? [...tabs, h("a", { href: href(route), "aria-current": "page" }, "Blame")]
    : tabs;
}
