import { call, commitAt, unlessMissing } from "../core/api.js";
import { Lanes } from "./lanes.js";

/** A context's commits, newest first, as far back as they have been asked for. */
export class Commits {
  /** @type {{ commit: Api.CommitInfo, place: import("./lanes.js").Place }[]} */
  rows = [];
  /** If set, the rows are this commit's ancestors rather than those of every branch. */
  start = "";
  #context;
  #next = "";
  #lanes = new Lanes();
  /** @type {Map<string, number>} */
  #indexes = new Map();
  #queue = Promise.resolve();

  /** @param {string} context */
  constructor(context) {
    this.#context = context;
  }

  get hasMore() {
    return this.#next !== "";
  }

  /** @param {string} id */
  indexOf(id) {
    return this.#indexes.get(id) ?? -1;
  }

  /** Whether retention has taken any of the rows, which `watch` doesn't tell. The oldest go first. */
  async isTrimmed() {
    const oldest = this.rows.findLast(({ commit }) => !commit.sealed)?.commit;
    if (!oldest) return false;
    const now = await commitAt(this.#context, oldest.commit).catch(unlessMissing);
    return !now || !!now.sealed;
  }

  clear() {
    return this.#inTurn(async () => {
      this.start = "";
      this.#replace([]);
    });
  }

  /** @param {string} start */
  restart(start) {
    return this.#inTurn(async () => {
      const log = await this.#page(start, "");
      this.start = start;
      this.#replace(log.commits, log.next);
    });
  }

  /** Reads the newest page again, and keeps the older rows if they join it. */
  refresh() {
    return this.#inTurn(async () => {
      const { commits, next } = await this.#page(this.start, "");
      const joint = next ? this.indexOf(commits[commits.length - 1].commit) : -1;
      const older = joint < 0 ? [] : this.rows.slice(joint + 1).map((row) => row.commit);
      this.#replace(commits.concat(older), older.length > 0 ? this.#next : next);
    });
  }

  extend() {
    return this.#inTurn(async () => {
      if (!this.hasMore) return;
      const log = await this.#page(this.start, this.#next);
      this.#add(log.commits, log.next);
    });
  }

  /** @param {() => Promise<void>} change */
  #inTurn(change) {
    return (this.#queue = this.#queue.then(change, change));
  }

  /** @param {string} rev @param {string} page */
  #page(rev, page) {
    return call("log", { context: this.#context, rev, all: !rev, page });
  }

  /** @param {Api.CommitInfo[]} commits @param {string} [next] */
  #replace(commits, next) {
    this.rows = [];
    this.#lanes = new Lanes();
    this.#indexes.clear();
    this.#add(commits, next);
  }

  /** @param {Api.CommitInfo[]} commits @param {string} [next] */
  #add(commits, next) {
    for (const commit of commits) {
      const isTrunk = this.start
        ? commit.commit === this.start
        : !!commit.branches?.includes("main");
      this.#indexes.set(commit.commit, this.rows.length);
      this.rows.push({ commit, place: this.#lanes.place(commit, isTrunk) });
    }
    this.#next = next ?? "";
  }
}
