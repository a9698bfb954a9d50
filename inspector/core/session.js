// A tab keeps the token that it signed in with. A new tab starts with the origin's latest, so
// that a link to a view opens signed in.

const KEY = "ctxvc.token";
const STORES = [sessionStorage, localStorage];
let token = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export const currentToken = () => token;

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
  history.replaceState(null, "", `/#${location.hash.slice(found.length)}`);
  // The link says what this tab may do. If it has been used, an earlier token must not stand in.
  sessionStorage.setItem(KEY, (token = ""));
  const response = await fetch("/sign-in", { method: "POST", headers: { "Ctxvc-Ticket": ticket } });
  if (response.ok) setToken((await response.json()).token);
}
