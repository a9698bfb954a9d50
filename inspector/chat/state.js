import { call, pages } from "../core/api.js";
import { messagesOf } from "./message.js";

/** @typedef {{ id: string, message: import("./message.js").Message }} Entry */

const FIRST_REACH = 256;

/** @param {Api.Snapshot} state @returns {Entry[]} */
const entriesOf = ({ message_ids, messages, parts }) =>
  messagesOf(messages, parts).map((message, i) => ({ id: message_ids[i], message }));

/** The facts at one commit, and the end of its conversation. */
export class State {
  /** @type {Api.Fact[]} */
  facts = [];
  /** @type {Api.Snapshot["deprecated"]} */
  deprecated = [];
  /** @type {Entry[]} */
  messages = [];
  hasEarlier = false;
  #reach = FIRST_REACH; // How many messages were asked for.
  /** @type {{ rev: string, epoch: number } | undefined} Of what was read, if it inherits. */
  #inherited;

  /** @param {string} context @param {Api.CommitInfo} commit */
  constructor(context, commit) {
    this.context = context;
    this.commit = commit;
  }

  /** Reads the facts, and at least the last message. @param {string} rev Names the commit. */
  async read(rev) {
    for await (const page of pages("show", {
      context: this.context,
      rev,
      last: this.#reach,
      parts: true,
    })) {
      if (page.inherits?.length) this.#inherited = { rev, epoch: page.epoch };
      this.facts = this.facts.concat(page.facts);
      this.deprecated = this.deprecated.concat(page.deprecated);
      this.messages = this.messages.concat(entriesOf(page));
      this.hasEarlier = Boolean(page.earlier_messages);
    }
    if (this.messages.length === 0) await this.readEarlier();
    return this;
  }

  /** Whether an ancestor has moved, forgotten something or gone since. `watch` tells none of that. */
  async hasStaleInheritance() {
    if (!this.#inherited) return false;
    const { rev, epoch } = this.#inherited;
    const now = await call("show", { context: this.context, rev, since: rev, epoch, page: "" });
    return now.epoch !== epoch;
  }

  /** Makes `messages` longer, unless they are all there. */
  async readEarlier() {
    for (const count = this.messages.length; this.hasEarlier && this.messages.length <= count;) {
      this.#reach *= 4;
      const { context, commit } = this;
      const end = await call("show", {
        context,
        rev: commit.commit,
        only: "messages",
        last: this.#reach,
        parts: true,
      });
      this.messages = entriesOf(end);
      this.hasEarlier = Boolean(end.earlier_messages);
    }
  }
}
