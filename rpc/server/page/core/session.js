// The token lives in this origin's storage, so that a link opens signed in in another tab.

const KEY = "ctxvc.token";
let token = localStorage.getItem(KEY);

export const currentToken = () => localStorage.getItem(KEY) ?? token;

/** @param {string | null} next */
export function setToken(next) {
  token = next;
  if (next) localStorage.setItem(KEY, next);
  else localStorage.removeItem(KEY);
}

/** Keeps it in memory only: another program may take a stopped daemon's port, and so its origin. */
export function withdrawToken() {
  token = currentToken();
  localStorage.removeItem(KEY);
}

/** Takes the ticket of `ctxvc ui` out of the address, and trades it for a token. */
export async function redeemTicket() {
  const [found, ticket] = /^#ticket=(\w*)&?/.exec(location.hash) ?? [];
  if (!found) return;
  history.replaceState(null, "", `/#${location.hash.slice(found.length)}`);
  const response = await fetch("/sign-in", { method: "POST", headers: { "Ctxvc-Ticket": ticket } });
  if (response.ok) setToken((await response.json()).token);
}
