// What is shown is named in the address's fragment, which a browser sends to no one.

/**
 * @typedef {Partial<Record<"context" | "rev" | "view" | "key" | "from" | "branch" | "prefix" | "q" | "seen", string>>} Route
 */

/** @returns {Route} */
export const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Route} route */
export function href(route) {
  const given = Object.entries(route).filter(([, value]) => value);
  return `#${new URLSearchParams(given).toString().replaceAll("%2F", "/")}`;
}

/** @param {Route} route @param {{ replace?: boolean }} how With `replace`, Back skips this step. */
export function go(route, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href(route));
  dispatchEvent(new HashChangeEvent("hashchange"));
}
