// JSON.parse rounds big numbers and reorders keys that look like integers, so stored values stay
// text here. All input comes from the daemon, which sends valid JSON with no white space in it.

const STORED = new Set([
  "value",
  "base",
  "ours",
  "theirs",
  "metadata",
  "span",
  "when",
  "note",
  "receipt",
  "tools",
  "settings",
  "system",
  "instructions",
  "systemInstruction",
]);
const LISTS_OF_STORED = new Set(["messages", "input", "contents", "added", "removed"]);
const KEYED = new Set(["facts", "deprecated", "added", "removed", "changed", "checks"]);

/** @param {string} text @param {number} start Of a string. @returns {number} Past its end. */
function endOfString(text, start) {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let slashes = 0;
    while (text[at - 1 - slashes] === "\\") slashes++;
    if (slashes % 2 === 0) return at + 1;
  }
  return text.length;
}

class Scanner {
  at = 0;

  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  /** Takes one value, as text. */
  raw() {
    const { text, at: start } = this;
    let at = start;
    for (let depth = 0; at < text.length;) {
      const c = text[at];
      if (depth === 0 && (c === "," || c === ":" || c === "}" || c === "]")) break;
      if (c === "{" || c === "[") depth++;
      if (c === "}" || c === "]") depth--;
      at = c === '"' ? endOfString(text, at) : at + 1;
    }
    this.at = at;
    return text.slice(start, at);
  }

  /** Takes an array or an object. @template T @param {() => T} takeItem */
  items(takeItem) {
    const items = [];
    if ("]}".includes(this.text[++this.at])) this.at++;
    else
      do items.push(takeItem());
      while (this.text[this.at++] === ",");
    return items;
  }

  /** @template T @param {(key: string) => T} takeValue @returns {[string, T][]} */
  entries(takeValue) {
    return this.items(() => {
      const key = JSON.parse(this.raw());
      this.at++;
      return [key, takeValue(key)];
    });
  }

  /** @param {string} name Of the member that holds the value. @returns {unknown} */
  answer(name = "") {
    const opener = this.text[this.at];
    if (STORED.has(name)) return this.raw();
    if (opener === "[")
      return this.items(() => (LISTS_OF_STORED.has(name) ? this.raw() : this.answer()));
    // The members of `spent` are counts, though they have the names of stored values.
    if (opener !== "{" || name === "spent") return JSON.parse(this.raw());
    if (!KEYED.has(name)) return Object.fromEntries(this.entries((key) => this.answer(key)));
    return this.entries(() => this.answer()).map(([key, rest]) => Object.assign({ key }, rest));
  }
}

/** An answer of the API, with stored values as text and keyed objects as lists. @param {string} text */
export const decodeAnswer = (text) => new Scanner(text).answer();

/** Empty unless it is an object. @param {Api.Json} [json] @returns {Record<string, Api.Json | undefined>} */
export function membersOf(json) {
  if (json?.[0] !== "{") return {};
  const scanner = new Scanner(json);
  return Object.fromEntries(scanner.entries(() => scanner.raw()));
}

/** A string's text, nothing for null, or any other value's JSON. @param {Api.Json} [json] @returns {string} */
export function textOf(json) {
  if (json === undefined || json === "null") return "";
  return json[0] === '"' ? JSON.parse(json) : json;
}

/** Adds white space to a long object or array, and changes nothing else. @param {Api.Json} json */
export function indented(json) {
  const [SHORT, LONG, DEPTH_MAX] = [60, 200_000, 20];
  if (json.length <= SHORT || json.length > LONG) return json;
  let out = "";
  let depth = 0;
  const newLine = () => "\n" + "  ".repeat(Math.min(depth, DEPTH_MAX));
  for (let at = 0, end; at < json.length; at = end) {
    const isEmpty = json.startsWith("{}", at) || json.startsWith("[]", at);
    end = json[at] === '"' ? endOfString(json, at) : at + (isEmpty ? 2 : 1);
    const token = json.slice(at, end);
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") {
      depth--;
      out += newLine();
    }
    out += token === ":" ? ": " : token;
    if (token === "{" || token === "[" || token === ",") out += newLine();
  }
  return out;
}
