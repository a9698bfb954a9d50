import { commitAt, unlessMissing } from "../core/api.js";
import { currentRoute, go } from "../core/route.js";

/** Moves the selection by a commit or a turn. Each step starts where the one before it ended. */
export class Steps {
  #context;
  #commits;
  #queue = Promise.resolve();
  #waiting = 0;

  /** @param {string} context @param {import("./commits.js").Commits} commits */
  constructor(context, commits) {
    this.#context = context;
    this.#commits = commits;
  }

  /** @param {1 | -1} rows Downwards, and so back in time. */
  byCommit(rows) {
    return this.#step(async ({ commit, depth }) => {
      const index = this.#commits.indexOf(commit);
      const row = index < 0 ? undefined : this.#commits.rows[index + rows];
      if (row || rows > 0 || !this.#commits.start) return row?.commit;
      // Above a graph that starts in the past, `main` goes on.
      const head = await commitAt(this.#context, "main");
      return head.depth > depth
        ? this.#find(`${head.commit}~${head.depth - depth - 1}`)
        : undefined;
    });
  }

  /** @param {1 | -1} turns */
  byTurn(turns) {
    return this.#step(async ({ commit, turn }) => {
      const tip = this.#commits.rows[this.#commits.indexOf(commit)]?.place.tip;
      const line = turns < 0 ? commit : tip && tip !== this.#commits.start ? tip : "main";
      return turn + turns < 0 ? undefined : this.#find(`${line}@turn:${turn + turns}`);
    });
  }

  /** @param {string} rev */
  #find(rev) {
    return commitAt(this.#context, rev).catch(unlessMissing);
  }

  /** @param {(from: Api.CommitInfo) => Promise<Api.CommitInfo | undefined>} choose */
  #step(choose) {
    const WAITING_MAX = 4; // A key that is held down must not run on after its release.
    if (this.#waiting >= WAITING_MAX) return this.#queue;
    this.#waiting++;
    const step = async () => {
      const { rev = "main" } = currentRoute();
      const from =
        this.#commits.rows[this.#commits.indexOf(rev)]?.commit ?? (await this.#find(rev));
      const to = from && (await choose(from));
      const route = currentRoute();
      if (to && route.context === this.#context)
        go({ ...route, rev: to.commit }, { replace: true });
    };
    return (this.#queue = this.#queue.then(step, step).finally(() => this.#waiting--));
  }
}
