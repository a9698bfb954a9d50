import { fill, h } from "../core/dom.js";
import { go } from "../core/route.js";
import { hint, problem } from "../core/widgets.js";
import { writerOf } from "../history/ancestry.js";
import { messageView } from "./message.js";

const STEP = 20;
const SHOWN_MAX = 120;
const MARGIN_PX = 1200;

/** A conversation, opened at its end. A window of it slides along as the reader scrolls. */
class Chat {
  #state;
  /** @type {Map<string, HTMLElement>} By message id. */
  #shown = new Map();
  // Counted back from the end, which stays put when earlier messages are read.
  #near = 0;
  #far = 0;
  #isSliding = false;
  #list = h("div", "messages");
  element = h(
    "div",
    {
      class: "chat",
      tabindex: 0,
      role: "region",
      "aria-label": "Conversation",
      onscroll: () => this.#slide(),
    },
    this.#list,
  );

  /** @param {import("./state.js").State} state */
  constructor(state) {
    this.#state = state;
    this.#show(0, STEP);
    const placed = new ResizeObserver(() => {
      placed.disconnect();
      this.element.scrollTop = this.element.scrollHeight;
      this.#slide();
    });
    placed.observe(this.element);
  }

  /** @param {number} near @param {number} far */
  #show(near, far) {
    const { messages } = this.#state;
    this.#near = Math.max(0, near);
    this.#far = Math.min(far, messages.length);
    const wanted = messages.slice(messages.length - this.#far, messages.length - this.#near);
    const before = this.#shown;
    this.#shown = new Map(
      wanted.map(({ id, message }) => [
        id,
        before.get(id) ?? messageView(message, () => this.#explain(id)),
      ]),
    );

    const anchor = [...this.#shown.values()].find((element) => element.isConnected);
    const top = anchor?.getBoundingClientRect().top ?? 0;
    for (const [id, element] of before) if (!this.#shown.has(id)) element.remove();
    [...this.#shown.values()].forEach((element, i) => {
      if (!element.parentNode) this.#list.insertBefore(element, this.#list.children[i] ?? null);
    });
    if (anchor) this.element.scrollTop += anchor.getBoundingClientRect().top - top;
  }

  async #slide() {
    if (this.#isSliding) return;
    this.#isSliding = true;
    const { element } = this;
    const state = this.#state;
    try {
      while (element.isConnected && element.scrollTop < MARGIN_PX) {
        if (this.#far === state.messages.length) await state.readEarlier();
        if (this.#far === state.messages.length) break;
        this.#show(Math.max(this.#near, this.#far + STEP - SHOWN_MAX), this.#far + STEP);
      }
      if (this.#near > 0 && pixelsBelow(element) < MARGIN_PX) {
        this.#show(this.#near - STEP, Math.min(this.#far, this.#near - STEP + SHOWN_MAX));
      }
    } catch (error) {
      fill(element, problem(error));
    }
    this.#isSliding = false;
  }

  /** @param {string} id */
  async #explain(id) {
    const { context, commit } = this.#state;
    go({ context, rev: (await writerOf(context, commit, id)).commit, view: "prompt" });
  }
}

/** @param {Element} element */
export const pixelsBelow = (element) =>
  element.scrollHeight - element.scrollTop - element.clientHeight;

/** @param {import("../workspace.js").Scene} scene */
export async function chatView({ state }) {
  const read = await state;
  if (read.messages.length === 0)
    return h("div", "sheet", hint("There are no messages at this commit."));
  return new Chat(read).element;
}
