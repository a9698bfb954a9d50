// Small pieces that several views share.
import { fill, h } from "./dom.js";
import { fromNow, number } from "./format.js";
import { indented } from "./json.js";
import { href } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

/** @param {Route} route @param {Child[]} children */
export const link = (route, ...children) => h("a", { href: href(route) }, ...children);

/** @param {string} text @param {string} [tone] `good`, `warn`, `bad` or `accent`. */
export const badge = (text, tone = "") => h("span", `badge ${tone}`, text);

/** @param {string} trust */
export const trustBadge = (trust) =>
  badge(trust, { verified: "good", inferred: "warn" }[trust] ?? "bad");

/** @param {string} time */
export const when = (time) =>
  h("time", { class: "relative", datetime: time, title: time }, fromNow(time));

/** Brings all that `when` has made up to date. */
export function refreshTimes() {
  for (const time of document.querySelectorAll("time.relative"))
    fill(time, fromNow(time.getAttribute("datetime") ?? ""));
}

/** @param {Child[]} children */
export const hint = (...children) => h("p", "hint", ...children);

/** @param {string} title @param {Child[]} children */
export const section = (title, ...children) =>
  h("section", "section", h("h2", "", title), ...children);

/** @param {Child[]} children */
export const row = (...children) => h("div", "row", ...children);

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", "field", h("span", "", label), control);

/**
 * The first click of a double click can redraw the page, and the second would then press whatever
 * has come to lie under the pointer.
 * @param {Event} event
 */
const isRepeated = (event) => event instanceof MouseEvent && event.detail > 1;

/** @param {string} label @param {(event: Event) => void} onclick @param {string} [look] */
export const button = (label, onclick, look) =>
  h("button", { type: "button", class: look, onclick }, label);

/** @param {string} label @param {string} [look] */
export const submit = (label, look = "primary") =>
  h(
    "button",
    { class: look, onclick: (event) => isRepeated(event) && event.preventDefault() },
    label,
  );

/** @param {Record<string, string>} labels By value. */
export const choice = (labels) =>
  h(
    "select",
    "",
    Object.entries(labels).map(([value, label]) => h("option", { value }, label)),
  );

/** @param {unknown} error */
export const problem = (error) =>
  h(
    "p",
    { class: "notice bad", role: "alert" },
    error instanceof Error ? error.message : String(error),
  );

/** Runs one action at a time for a part of the page, and shows a failure at the part's end. */
export class Actions {
  #isBusy = false;
  failure = h("div", "failure");

  /** @param {() => unknown} action */
  async run(action) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    fill(this.failure);
    try {
      await action();
    } catch (error) {
      fill(this.failure, problem(error));
    }
    this.#isBusy = false;
  }

  /** @param {string} label @param {() => unknown} action @param {string} [look] */
  button(label, action, look) {
    return button(label, (event) => isRepeated(event) || this.run(action), look);
  }
}

/** @param {string} look @param {() => unknown} action @param {Child[]} children */
export function form(look, action, ...children) {
  const actions = new Actions();
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    actions.run(action);
  };
  /** @param {Event} event A key that is held down submits once. */
  const onkeydown = (event) => {
    if (event instanceof KeyboardEvent && event.repeat && event.key === "Enter")
      event.preventDefault();
  };
  return h("form", { class: look, onsubmit, onkeydown }, ...children, actions.failure);
}

/** @param {string} title @param {Child[]} children */
export function openDialog(title, ...children) {
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h(
      "header",
      "row spread",
      h("h2", "", title),
      button("Close", () => dialog.close(), "quiet"),
    ),
    ...children,
  );
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input")?.focus();
  return dialog;
}

/** Stored text, of which a long one shows its start until asked. @param {string} text */
export function longText(text, look = "text", lengthMax = 4000) {
  if (text.length <= lengthMax) return h("div", look, text);
  const more = button(`Show all ${number(text.length)} characters`, () => fill(all, text), "quiet");
  const all = h("div", look, text.slice(0, lengthMax), "… ", more);
  return all;
}

/** @param {Api.Json} json */
export const storedValue = (json) => longText(indented(json), "code value", 600);

/** Its content is made when it is first opened. @param {Child} summary @param {() => Child} content */
export function folded(summary, content, look = "") {
  const details = h("details", look, h("summary", "", summary));
  details.addEventListener("toggle", () => details.append(h("div", "unfolded", content())), {
    once: true,
  });
  return details;
}

/** A list that shows 100 items at a time. @template T @param {T[]} items @param {(item: T) => Node} render */
export function growing(items, render, look = "cards") {
  const STEP = 100;
  let shown = 0;
  const grow = () => {
    more.before(...items.slice(shown, (shown += STEP)).map(render));
    more.textContent = `Show more (${number(items.length - shown)} left)`;
    if (shown >= items.length) more.remove();
  };
  const more = button("", grow);
  const list = h("div", look, more);
  grow();
  return list;
}

/** A button that gives way to the next page of an answer. @param {string} label @param {() => Promise<Node | undefined>} readNext */
export function continued(label, readNext) {
  const actions = new Actions();
  const place = h("div");
  fill(
    place,
    actions.button(label, async () => fill(place, await readNext())),
    actions.failure,
  );
  return place;
}

/** A section for a list, or nothing if it is empty. @template T @param {string} title @param {T[] | undefined} items @param {(item: T) => Node} render */
export const listed = (title, items, render) =>
  items?.length ? section(`${title} (${number(items.length)})`, growing(items, render)) : undefined;
