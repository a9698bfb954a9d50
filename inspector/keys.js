import { h } from "./core/dom.js";
import { openDialog } from "./core/widgets.js";

const KEYS = [
  ["j  k", "The commit below, or above. In the graph, ↓ and ↑ too"],
  ["←  →", "The turn before, or after"],
  [".", "Follow the latest commit of main"],
  ["1 – 6", "Conversation, prompt, diff, review, health, feedback"],
  ["g", "Go to a revision"],
  ["b", "Branch from here"],
  ["/", "Find a context"],
  ["?", "These keys"],
];

export const openKeys = () =>
  openDialog(
    "Keys",
    h(
      "dl",
      "keys",
      KEYS.map(([key, what]) => [h("dt", "", h("kbd", "", key)), h("dd", "", what)]),
    ),
  );

/** @param {(event: KeyboardEvent) => (() => unknown) | undefined} actionFor Not asked while one types. */
export function listenForKeys(actionFor) {
  addEventListener("keydown", (event) => {
    const isTyping =
      event.target instanceof Element && event.target.closest("input, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
