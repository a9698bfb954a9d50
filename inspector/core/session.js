// A tab keeps the token that it signed in with. A new tab starts with the latest one, so that a
// link to a view opens signed in.

// A proxy may serve several daemons on one origin, each under a path of its own.
const KEY = `ctxvc.token:${location.pathname}`;
const STORES = [sessionStorage, localStorage];
let token = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
let linkProblem = "";

export const currentToken = () => token;

/**
 * Posts to the daemon. `path` is relative, since a proxy may serve the page under a prefix.
 * `Ctxvc-Page` shows the daemon that the call is of the same origin, whatever `Host` it is given.
 * @param {string} path @param {Record<string, string>} headers @param {RequestInit} [rest]
 */
export const post = (path, headers, rest) =>
  fetch(path, { method: "POST", headers: { "Ctxvc-Page": "1", ...headers }, ...rest });

/** False for a proxy's own page of error. @param {Response} response */
export const isFromDaemon = (response) =>
  Boolean(response.headers.get("Content-Type")?.startsWith("application/json"));

/** Why this tab's link failed to sign in, if that was no fault of the link. */
export const whyLinkFailed = () => linkProblem;

/** @param {string | null} next */
export function setToken(next) {
  token = next;
  if (next) for (const store of STORES) store.setItem(KEY, next);
}

/** Whether this tab was opened with a link that no longer signs in. */
export const hasSpentLink = () => token === "";

/** Keeps it in memory only: another program may take a stopped daemon's port, and so its origin. */
export function withdrawToken() {
  for (const store of STORES) store.removeItem(KEY);
}

/** Takes the ticket of `ctxvc ui` out of the address, and trades it for a token. */
export async function redeemTicket() {
  const [found, ticket] = /^#ticket=(\w*)&?/.exec(location.hash) ?? [];
  if (!found) return;
  history.replaceState(null, "", `#${location.hash.slice(found.length)}`);
  // The link says what this tab may do. If it has been used, an earlier token must not stand in.
  sessionStorage.setItem(KEY, (token = ""));
  const response = await post("sign-in", { "Ctxvc-Ticket": ticket });
  const answer = isFromDaemon(response) ? await response.json() : {};
  if (answer.token) setToken(answer.token);
  const isSettled = answer.token || response.status === 401;
  linkProblem = isSettled ? "" : (answer.error?.message ?? `status ${response.status}`);
}
