import { pixelsBelow } from "./chat/chat.js";
import { State } from "./chat/state.js";
import { commitAt, isReadOnly, unlessMissing } from "./core/api.js";
import { fill, h, refill } from "./core/dom.js";
import { number, shortId } from "./core/format.js";
import { currentRoute, go } from "./core/route.js";
import { badge, button, form, link, problem, row, when } from "./core/widgets.js";
import { Commits } from "./history/commits.js";
import { Graph } from "./history/graph.js";
import { follow, refsOf } from "./history/live.js";
import { Steps } from "./history/steps.js";
import { openBranch } from "./views/branch.js";
import { FactsPanel } from "./views/facts.js";
import { openForget } from "./views/forget.js";
import { TABS, tabLinks, viewAt } from "./views/tabs.js";

/**
 * @typedef {object} Scene What a view is drawn from.
 * @property {string} context
 * @property {import("./core/route.js").Route} route
 * @property {Api.CommitInfo} commit The one that is selected.
 * @property {string | undefined} branch If it was named by a branch, and so is read at the present.
 * @property {string} rev That branch, or else the commit's id.
 * @property {import("./history/live.js").Refs} refs
 * @property {Promise<State>} state
 * @property {() => void} reload For after a write.
 */

/** One context: its graph, a view of the selected commit, and its facts. */
export class Workspace {
  /** @type {Scene | undefined} */
  #scene;
  #closing = new AbortController();
  #isDrawing = false;
  #isStale = false;
  #mustForget = true; // What has been read may no longer be shown.
  #graphedRefs = "";
  #commits;
  #graph;
  #steps;
  #facts = new FactsPanel();
  #revision = h("input", {
    "aria-label": "Go to a revision",
    placeholder: "Go to turn:3, a branch, an id…",
    list: "refs",
  });
  #refNames = h("datalist", { id: "refs" });
  #heading = h("header", "heading");
  #tabs = h("nav", { class: "tabs", "aria-label": "Views" });
  #news = h("div", { class: "news", role: "status" });
  #stage = h("div", "stage");

  /** @param {string} context */
  constructor(context) {
    this.context = context;
    this.#commits = new Commits(context);
    this.#steps = new Steps(context, this.#commits);
    this.#graph = new Graph(this.#commits, (id, isToCompare) => {
      const route = currentRoute();
      go(isToCompare ? { context, rev: route.rev, view: "diff", from: id } : { ...route, rev: id });
    });
    const jump = () => {
      go({ ...currentRoute(), rev: this.#revision.value.trim() });
      this.#revision.value = "";
      this.#graph.element.focus();
    };
    this.element = h(
      "div",
      "workspace",
      h(
        "nav",
        { class: "history", "aria-label": "History" },
        form("bar", jump, this.#revision, this.#refNames),
        this.#graph.element,
        this.#graph.failure,
      ),
      h("main", "", this.#heading, this.#tabs, this.#news, this.#stage),
      this.#facts.element,
    );
    follow(context, this.#closing.signal, (news) => this.#hear(news));
  }

  close() {
    this.#closing.abort();
  }

  /** Draws what the address names. Of those that come meanwhile, only the last is drawn. */
  async show() {
    this.#isStale = true;
    const { rev = "" } = currentRoute();
    if (this.#commits.indexOf(rev) >= 0) this.#graph.select(rev);
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    this.#stage.ariaBusy = "true";
    while (this.#isStale && !this.#closing.signal.aborted) {
      this.#isStale = false;
      await this.#draw().catch((error) => {
        const ways = row(
          link({ context: this.context }, "The latest commit"),
          link({}, "All contexts"),
        );
        fill(this.#stage, h("div", "sheet", problem(error), ways));
      });
    }
    this.#stage.ariaBusy = "false";
    this.#isDrawing = false;
  }

  /** @param {KeyboardEvent} event @returns {(() => unknown) | undefined} */
  actionFor({ key, target }) {
    const { context } = this;
    const tab = TABS[Number(key) - 1];
    if (tab) return () => go({ context, rev: currentRoute().rev, view: tab.name });
    const arrows =
      target === this.#graph.element ? { ArrowDown: "j", ArrowUp: "k" }[key] : undefined;
    return {
      j: () => this.#steps.byCommit(1),
      k: () => this.#steps.byCommit(-1),
      ArrowLeft: () => this.#steps.byTurn(-1),
      ArrowRight: () => this.#steps.byTurn(1),
      ".": () => go({ ...currentRoute(), rev: "" }),
      g: () => this.#revision.focus(),
      b: () => this.#scene && !isReadOnly() && openBranch(context, this.#scene.commit.commit),
    }[arrows ?? key];
  }

  #reload = () => {
    this.#mustForget = true;
    this.show();
  };

  #dropScene() {
    this.#scene = undefined;
    this.#facts.clear();
    fill(this.#heading);
  }

  async #draw() {
    const { context } = this;
    const route = currentRoute();
    if (this.#mustForget) {
      this.#mustForget = false;
      this.#dropScene();
      await this.#commits.clear();
      this.#graph.draw();
    }
    refill(this.#tabs, tabLinks(route));
    this.#news.querySelector("button")?.remove();
    const [commit, refs] = await Promise.all([commitAt(context, route.rev), refsOf(context)]).catch(
      (error) => {
        this.#dropScene();
        throw error;
      },
    );
    const branch = refs.branches.find(({ name }) => name === (route.rev || "main"))?.name;
    const rev = branch ?? commit.commit;
    const last = this.#scene;
    const isRead = last?.rev === rev && last.commit.commit === commit.commit;
    const state = isRead ? last.state : new State(context, commit).read(rev);
    state.catch(() => (this.#scene = undefined));
    const scene = (this.#scene = {
      context,
      route,
      commit,
      branch,
      rev,
      refs,
      state,
      reload: this.#reload,
    });
    refill(this.#heading, this.#headingOf(scene));
    const outcomes = await Promise.allSettled([
      this.#showInGraph(scene),
      state.then((read) => this.#facts.show(scene, read)),
      viewAt(route)
        .draw(scene)
        .then((view) => fill(this.#stage, view)),
    ]);
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  /** A commit that is too far back to scroll to gets a graph that starts with it. @param {Scene} scene */
  async #showInGraph({ commit: { commit }, branch, refs }) {
    const commits = this.#commits;
    const isMissing = () => commits.indexOf(commit) < 0;
    if (commits.start && (branch || isMissing())) await commits.clear();
    await this.#graphRefs(refs);
    if (isMissing()) await commits.restart(commit);
    this.#graph.select(commit);
  }

  /** @param {import("./history/live.js").Refs} refs */
  async #graphRefs(refs) {
    const signature = JSON.stringify(refs);
    if (signature === this.#graphedRefs && this.#commits.rows.length > 0) return;
    await this.#graph.refresh();
    this.#graphedRefs = signature;
    fill(
      this.#refNames,
      [...refs.branches, ...refs.tags]
        .slice(0, 200)
        .map(({ name }) => h("option", { value: name })),
    );
  }

  /** @param {{ refs: import("./history/live.js").Refs, isVoid: boolean, alerts: Api.Notice[] }} news */
  async #hear({ refs, isVoid, alerts }) {
    const alert = alerts.at(-1);
    if (alert)
      fill(
        this.#news,
        link({ context: this.context, view: "review" }, badge(`Alert: ${alert.message}`, "bad")),
      );
    if (isVoid) return this.#reload();
    if (this.#isDrawing || refs.branches.length === 0) return;
    if (this.#commits.rows.length === 0 && !currentRoute().rev) return this.show(); // It has just been made.
    if (await this.#commits.isTrimmed()) return this.#reload();
    await this.#graphRefs(refs);
    await this.#followAncestors();
    const scene = this.#scene;
    const head = refs.branches.find(({ name }) => name === scene?.branch)?.commit;
    if (!scene || !head || head === scene.commit.commit) return;
    // Only a reader who is at the end of the conversation is carried along.
    const view = this.#stage.firstElementChild;
    const isAtEnd = view && pixelsBelow(view) < 40 && !view.querySelector("details[open]");
    if (!scene.route.view && isAtEnd) this.show();
    else if (!this.#news.querySelector("button"))
      this.#news.append(button(`${scene.branch} has moved: show its latest`, () => this.show()));
  }

  async #followAncestors() {
    const scene = this.#scene;
    const isStale = await (await scene?.state)?.hasStaleInheritance().catch(unlessMissing);
    if (!scene || !isStale || scene !== this.#scene) return;
    if (scene.route.view) return this.#reload();
    // Messages are not inherited, so the reader keeps their place among them.
    const state = await new State(this.context, scene.commit).read(scene.rev);
    if (scene !== this.#scene) return;
    scene.state = Promise.resolve(state);
    this.#facts.show(scene, state);
  }

  /** @param {Scene} scene */
  #headingOf({ context, route, commit, branch }) {
    /** @param {string} sign @param {string} label @param {1 | -1} turns */
    const stepper = (sign, label, turns) =>
      h(
        "button",
        { "aria-label": label, title: label, onclick: () => this.#steps.byTurn(turns) },
        sign,
      );
    return [
      h(
        "div",
        "about",
        h(
          "h2",
          "line",
          h("bdi", "", (commit.message || commit.summary || "No changes").slice(0, 300)),
        ),
        h(
          "div",
          "row meta",
          link(
            { ...route, rev: branch },
            branch ? badge(`${branch} · live`, "good") : "Back to the latest",
          ),
          h("code", { title: commit.commit }, shortId(commit.commit)),
          commit.author && h("bdi", "", commit.author),
          when(commit.time),
        ),
      ),
      row(
        h(
          "div",
          "stepper",
          stepper("‹", "Previous turn", -1),
          `Turn ${number(commit.turn)}`,
          stepper("›", "Next turn", 1),
        ),
        button("Branch…", () => openBranch(context, commit.commit), "writes"),
        button("Forget…", () => openForget(context, this.#reload), "writes"),
      ),
    ];
  }
}
