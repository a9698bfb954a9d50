import { fill, h, svg } from "../core/dom.js";
import { shortId } from "../core/format.js";
import { badge, problem, when } from "../core/widgets.js";

const ROW_HEIGHT = 46; // As `.commit` has it.
const LANE_WIDTH = 14;
const LANES_MAX = 8; // Further ones are drawn over the last.
const COLOURS = 5;
const ROWS_BEYOND_VIEW = 10;
const ROWS_READ_AHEAD = 300;

/** @param {Api.CommitInfo} commit @param {import("./lanes.js").Place} place */
function drawing(commit, { lane, through, above, below }) {
  const middle = ROW_HEIGHT / 2;
  const x = (/** @type {number} */ i) => LANE_WIDTH * (Math.min(i, LANES_MAX - 1) + 1);
  /** @param {number} i @param {string} d */
  const line = (i, d) => svg("path", { class: `lane-${i % COLOURS}`, d });
  const look = `lane-${lane % COLOURS} ${commit.parents.length > 1 ? "hollow" : "dot"}`;
  const width = x(Math.max(1, lane, ...through, ...above, ...below)) + LANE_WIDTH / 2;
  return svg(
    "svg",
    { width, height: ROW_HEIGHT, "aria-hidden": "true" },
    through.map((i) => line(i, `M${x(i)} 0V${ROW_HEIGHT}`)),
    above.map((i) => line(i, `M${x(i)} 0Q${x(i)} ${middle} ${x(lane)} ${middle}`)),
    below.map((i) => line(i, `M${x(lane)} ${middle}Q${x(i)} ${middle} ${x(i)} ${ROW_HEIGHT}`)),
    commit.scheduled
      ? svg("path", {
          class: `lane-${lane % COLOURS} hollow`,
          d: `M${x(lane)} ${middle - 5}l5 5-5 5-5-5z`,
        })
      : svg("circle", { class: look, cx: x(lane), cy: middle, r: 4 }),
  );
}

/** The commit graph. Only the rows in view are elements. */
export class Graph {
  #commits;
  #onPick;
  #selected = "";
  #isExtending = false;
  /** @type {Map<object, HTMLElement>} By row of `#commits`. */
  #drawn = new Map();
  #canvas = h("div", "canvas");
  failure = h("div", "failure");
  element = h(
    "div",
    {
      class: "graph",
      role: "listbox",
      tabindex: 0,
      "aria-label": "Commits",
      onscroll: () => this.draw(),
    },
    this.#canvas,
  );

  /**
   * @param {import("./commits.js").Commits} commits
   * @param {(id: string, isToCompare: boolean) => void} onPick
   */
  constructor(commits, onPick) {
    this.#commits = commits;
    this.#onPick = onPick;
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** @param {string} id */
  select(id) {
    const isNew = id !== this.#selected;
    this.#selected = id;
    this.draw();
    const top = this.#commits.indexOf(id) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.element;
    if (!isNew || top < 0) return;
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
  }

  /** Takes in new commits, and keeps in place the rows that the reader has scrolled to. */
  async refresh() {
    const index = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    const anchor = this.#commits.rows[index]?.commit.commit;
    await this.#commits.refresh();
    const moved = this.#commits.indexOf(anchor) - index;
    this.draw();
    if (index > 0 && moved > 0) this.element.scrollTop += moved * ROW_HEIGHT;
  }

  draw() {
    const { rows } = this.#commits;
    this.#canvas.style.height = `${rows.length * ROW_HEIGHT}px`;
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - ROWS_BEYOND_VIEW);
    const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + ROWS_BEYOND_VIEW;
    this.#drawn = new Map(
      rows.slice(first, end).map((row, i) => [row, this.#drawn.get(row) ?? this.#row(first + i)]),
    );
    const wanted = [...this.#drawn.values()];
    for (const old of [...this.#canvas.children])
      if (!wanted.some((each) => each === old)) old.remove();
    wanted.forEach((element, i) => {
      element.ariaSelected = String(element.id === `commit-${this.#selected}`);
      if (!element.parentNode) this.#canvas.insertBefore(element, this.#canvas.children[i] ?? null);
    });
    this.element.setAttribute("aria-activedescendant", `commit-${this.#selected}`);
    if (end + ROWS_READ_AHEAD > rows.length) this.#extend();
  }

  async #extend() {
    if (this.#isExtending || !this.#commits.hasMore) return;
    this.#isExtending = true;
    try {
      await this.#commits.extend();
      this.#isExtending = false;
      this.draw();
    } catch (error) {
      this.#isExtending = false;
      fill(this.failure, problem(error));
    }
  }

  /** @param {number} index */
  #row(index) {
    const { commit, place } = this.#commits.rows[index];
    const element = h(
      "div",
      {
        id: `commit-${commit.commit}`,
        class: commit.scheduled ? "commit scheduled" : "commit",
        role: "option",
        "aria-posinset": index + 1,
        "aria-setsize": -1,
        onclick: (event) =>
          this.#onPick(commit.commit, event instanceof MouseEvent && event.shiftKey),
      },
      drawing(commit, place),
      h(
        "div",
        "about",
        h(
          "div",
          "line",
          commit.branches?.map((name) => badge(name, "accent")),
          commit.tags?.map((name) => badge(name, "warn")),
          h("bdi", "", (commit.message || commit.summary || "No changes").slice(0, 200)),
        ),
        h(
          "div",
          "line meta",
          h("code", "", shortId(commit.commit)),
          ` · turn ${commit.turn} · `,
          commit.scheduled ? "scheduler · " : commit.author && [h("bdi", "", commit.author), " · "],
          when(commit.time),
        ),
      ),
    );
    element.style.top = `${index * ROW_HEIGHT}px`;
    return element;
  }
}
