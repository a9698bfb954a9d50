// The only way in which the page makes elements. A string is always a text node.

/**
 * @typedef {Node | string | false | null | undefined} Leaf
 * @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child
 * @typedef {Record<string, string | number | boolean | undefined | EventListener>} Attributes
 */

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).flatMap((child) => (child ? [child] : [])));
}

/** The same, but the focus passes to the control that takes its holder's place. @param {Element} element @param {Child[]} children */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button")];
  const focused = controls().findLastIndex((control) => control === document.activeElement);
  fill(element, ...children);
  const successor = controls()[focused];
  if (successor instanceof HTMLElement) successor.focus();
}

/**
 * @template {Element} E
 * @param {E} element @param {string | Attributes} attributes @param {Child[]} children
 */
function build(element, attributes, children) {
  const named = typeof attributes === "string" ? { class: attributes || undefined } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string | Attributes} attributes A string is the class.
 * @param {Child[]} children
 */
export const h = (tag, attributes = "", ...children) =>
  build(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
