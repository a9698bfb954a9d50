import { ApiError, call, commitAt } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { go } from "../core/route.js";
import { Actions, growing, hint, row, section, storedValue } from "../core/widgets.js";
import { mergeBase } from "../history/ancestry.js";
import { refsOf } from "../history/live.js";
import { changesView } from "./diff.js";

/** @param {Api.ConflictCollision} collision @param {string} branch */
function collisionCard(collision, branch) {
  /** @param {string} title @param {"base" | "ours" | "theirs"} side */
  const column = (title, side) => {
    const isAbsent = collision.absent
      ? collision.absent.includes(side)
      : collision[side] === "null";
    return h(
      "div",
      "lines",
      h("h4", "", title),
      isAbsent ? hint("No value.") : storedValue(collision[side]),
    );
  };
  return h(
    "div",
    "card",
    h("h3", "key", collision.key),
    h("div", "columns", column("Before", "base"), column("main", "ours"), column(branch, "theirs")),
  );
}

/** What a sandbox changed since it left `main`, and the way to merge it. @param {import("../workspace.js").Scene} scene */
export async function mergeView({ context, route: { branch = "" } }) {
  const [ours, theirs] = (
    await Promise.all([commitAt(context, "main"), commitAt(context, branch)])
  ).map(({ commit }) => commit);
  const base = await mergeBase(context, [ours, theirs]);
  if (base === theirs)
    return h("div", "sheet", h("p", "notice good", `main has all that ${branch} has.`));

  const actions = new Actions();
  const collisions = h("div", { class: "failure", role: "status" });
  /** @param {string} [strategy] */
  const merge = async (strategy) => {
    const { branches } = await refsOf(context);
    const head = branches.find(({ name }) => name === branch)?.commit;
    if (!head || (await mergeBase(context, [head, theirs])) !== theirs) {
      throw new Error(`${branch} has been deleted since this was shown, so nothing was merged.`);
    }
    try {
      // By id, so that what is merged is what was reviewed. A choice between sides holds only
      // for the collisions that were shown.
      await call("merge", {
        context,
        rev: theirs,
        strategy,
        expect: strategy && ours,
        message: `Merge ${branch} into main`,
      });
      go({ context });
    } catch (error) {
      if (!(error instanceof ApiError) || error.collisions.length === 0) throw error;
      fill(
        collisions,
        section(
          "Both sides changed these",
          growing(error.collisions, (collision) => collisionCard(collision, branch)),
          row(
            actions.button("Keep main's", () => merge("ours")),
            actions.button(`Take ${branch}'s`, () => merge("theirs")),
            actions.button("Decide by authority", () => merge("rules")),
          ),
        ),
      );
    }
  };
  return h(
    "div",
    "sheet",
    h(
      "div",
      "row spread",
      h("h2", "title", `What ${branch} changed`),
      actions.button("Merge into main", () => merge(), "primary writes"),
    ),
    actions.failure,
    collisions,
    await changesView(context, base, theirs),
  );
}
