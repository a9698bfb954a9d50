import { call, pages, unlessMissing } from "../core/api.js";

/** @typedef {{ id: string, json: Api.Json }} Entry */

const FIRST_REACH = 64;
const FEW_COMMITS = 2000;

/** @param {string[]} ids @param {Api.Json[]} messages @returns {Entry[]} */
const entriesOf = (ids, messages) => ids.map((id, i) => ({ id, json: messages[i] }));

/**
 * The facts at one commit, and the end of its conversation. `show` gives messages oldest first, so
 * the end of a long one is read as the difference from an earlier commit.
 */
export class State {
  /** @type {Api.Fact[]} */
  facts = [];
  /** @type {Api.Snapshot["deprecated"]} */
  deprecated = [];
  /** @type {Entry[]} */
  messages = [];
  hasEarlier = false;
  #reach = 0; // How many commits back `messages` go.

  /** @param {string} context @param {Api.Commit} commit */
  constructor(context, commit) {
    this.context = context;
    this.commit = commit;
  }

  /** Reads the facts, and the messages if they came along. @param {string} rev Names the commit. */
  async read(rev) {
    for await (const page of pages("show", { context: this.context, rev })) {
      this.facts = this.facts.concat(page.facts);
      this.deprecated = this.deprecated.concat(page.deprecated);
      if (page.messages.length === 0) continue;
      this.hasEarlier = Boolean(page.next);
      if (!page.next) this.messages = entriesOf(page.message_ids, page.messages);
      break;
    }
    return this;
  }

  /** Makes `messages` longer, unless they are all there. */
  async readEarlier() {
    const { context, commit } = this;
    for (const count = this.messages.length; this.hasEarlier && this.messages.length <= count;) {
      // If a conversation this long took few commits, each may hold many messages.
      this.#reach = this.#reach * 4 || (commit.depth < FEW_COMMITS ? 1 : FIRST_REACH);
      const diff = await this.#lastCommits();
      if (diff) {
        const { added, added_ids, removed_ids } = diff.messages;
        const replaced = new Set(removed_ids); // Their place is further back.
        this.messages = entriesOf(added_ids, added).filter(({ id }) => !replaced.has(id));
      } else {
        const whole = await call("show", { context, rev: commit.commit });
        this.messages = entriesOf(whole.message_ids, whole.messages);
        this.hasEarlier = false;
      }
    }
  }

  /** Nothing if the history is shorter than the reach. */
  async #lastCommits() {
    const { commit: to, depth } = this.commit;
    if (this.#reach > depth) return undefined;
    return call("diff", { context: this.context, from: `${to}~${this.#reach}`, to }).catch(
      unlessMissing,
    );
  }
}
