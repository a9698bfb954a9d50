// Whole pages that say what is wrong, and what to type.
import { h } from "../core/dom.js";
import { currentRoute } from "../core/route.js";
import { currentToken, hasSpentLink, setToken, whyLinkFailed } from "../core/session.js";
import { button, field, form, row, submit } from "../core/widgets.js";

/** @param {string} title @param {string} text @param {string} commands @param {import("../core/dom.js").Child[]} rest */
const advice = (title, text, commands, ...rest) =>
  h(
    "div",
    "advice",
    h("h1", "", title),
    h("p", "", text),
    h("pre", "code card", commands),
    ...rest,
  );

/** The command that leads back here. A name that a shell would read as more than a word is left out. */
function reopening() {
  const { context = "", rev = "" } = currentRoute();
  const isPlain = (/** @type {string} */ word) => /^\w[\w/.:@~-]*$/.test(word);
  return ["ctxvc ui", ...(isPlain(context) ? [context, rev].filter(isPlain) : [])].join(" ");
}

/** A title, and a text that leads up to the command. */
function whySignedOut() {
  const forNewLink = "For a new link, run this on the daemon's machine:";
  if (currentToken())
    return [
      "Your sign-in has expired",
      "The token has expired or was revoked. This command signs you in again:",
    ];
  if (whyLinkFailed())
    return ["Signing in failed", `The answer was: ${whyLinkFailed()}. ${forNewLink}`];
  return [
    hasSpentLink() ? "This link has been used, or has expired" : "Sign in",
    `A link from ctxvc ui signs in once, within ten minutes. ${forNewLink}`,
  ];
}

/** @param {() => void} resume */
export function signedOutPage(resume) {
  const token = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*\\w+\\s*",
  });
  const signIn = () => {
    setToken(token.value.trim());
    resume();
  };
  const [title, text] = whySignedOut();
  return advice(
    title,
    text,
    reopening(),
    form("row", signIn, field("Or paste a token", token), submit("Sign in")),
  );
}

/** @param {() => void} resume */
export function stoppedPage(resume) {
  const retry = () => {
    setToken(currentToken());
    resume();
  };
  return advice(
    "The daemon isn't answering",
    "It has stopped, or can't be reached. What it had acknowledged is safe on disk. This command starts the default daemon, and opens a new page:",
    reopening(),
    row(button("Try again", retry)),
  );
}

export const emptyStorePage = () =>
  advice(
    "There are no contexts yet",
    "The first write makes one. Try these, or bring a transcript with ctxvc import:",
    "ctxvc append support/42 user 'Make it euros.'\nctxvc set support/42 currency EUR --source user:chat",
    row(button("Look again", () => location.reload())),
  );
