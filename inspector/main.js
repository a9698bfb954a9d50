// The frame of every page, and the choice of what goes in it.
import { connection } from "./core/api.js";
import { fill, h } from "./core/dom.js";
import { currentRoute, go } from "./core/route.js";
import { currentToken, redeemTicket, withdrawToken } from "./core/session.js";
import { button, form, refreshTimes } from "./core/widgets.js";
import { listenForKeys, openKeys } from "./keys.js";
import { homePage } from "./views/home.js";
import { signedOutPage, stoppedPage } from "./views/trouble.js";
import { Workspace } from "./workspace.js";

/** @type {Workspace | undefined} */
let workspace;
let isTroubled = false;
let isLeaving = false;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const title = h("h1", "line");
const finder = h("input", {
  type: "search",
  placeholder: "Find a context by name or content",
  "aria-label": "Find a context",
});
const content = h("div", "content");

/** @param {HTMLElement} page @param {Workspace} [next] */
function present(page, next) {
  workspace?.close();
  workspace = next;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  fill(content, page);
}

/** @param {(resume: () => void) => HTMLElement} page */
function showTrouble(page) {
  if (!isTroubled) present(h("main", "stage", page(show)));
  isTroubled = true;
}

async function show() {
  await redeemTicket();
  const route = currentRoute();
  isTroubled = false;
  document.title = route.context ? `${route.context} · ctxvc` : "ctxvc";
  fill(title, route.context && h("bdi", "", route.context));
  finder.value = route.q ?? "";
  if (!currentToken()) return showTrouble(signedOutPage);
  if (!route.context) return present(homePage(route));
  if (workspace?.context !== route.context) {
    const next = new Workspace(route.context);
    present(next.element, next);
  }
  workspace?.show();
}

function applyTheme() {
  document.documentElement.dataset.theme =
    localStorage.getItem("ctxvc.theme") ?? (prefersDark.matches ? "dark" : "light");
}

function switchTheme() {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("ctxvc.theme", theme);
  applyTheme();
}

applyTheme();
prefersDark.addEventListener("change", applyTheme);
fill(
  document.body,
  h(
    "header",
    "top",
    h(
      "a",
      { class: "brand", href: "#" },
      h("img", { src: "page/icon.svg", alt: "", width: 24, height: 24 }),
      "ctxvc",
    ),
    title,
    h("span", "badge access", "read-only"),
    form("finder", () => go({ q: finder.value.trim(), prefix: currentRoute().prefix }), finder),
    button("Keys", openKeys, "quiet"),
    button("Theme", switchTheme, "quiet"),
  ),
  content,
);
connection.addEventListener("signed-out", () => showTrouble(signedOutPage));
connection.addEventListener("stopped", () => {
  if (isLeaving) return;
  withdrawToken();
  showTrouble(stoppedPage);
});
// Leaving the page fails its calls too, which says nothing of the daemon.
addEventListener("beforeunload", () => (isLeaving = true));
listenForKeys(
  (event) =>
    ({ "/": () => finder.focus(), "?": openKeys })[event.key] ?? workspace?.actionFor(event),
);
setInterval(refreshTimes, 15_000);
addEventListener("hashchange", show);
show();
