// Questions about history that take several calls.
import { call, commitAt, pages, unlessMissing } from "../core/api.js";

/** The newest commit that both come from. @param {string} context @param {string[]} heads */
export async function mergeBase(context, heads) {
  const reached = heads.map((head) => new Set([head]));
  for await (const { commits } of pages("log", { context, all: true })) {
    for (const { commit, parents } of commits) {
      const sides = reached.filter((side) => side.delete(commit));
      if (sides.length === heads.length) return commit;
      for (const side of sides) for (const parent of parents) side.add(parent);
    }
  }
  throw new Error("The branches have no commit in common.");
}

/**
 * The commit that wrote a message, however it reached `head`. The search gallops back, so a
 * recent message costs little.
 * @param {string} context @param {Api.CommitInfo} head @param {string} id
 * @returns {Promise<Api.CommitInfo>}
 */
export async function writerOf(context, head, id) {
  /** @param {string} from @param {string} to */
  const isAdded = async (from, to) => {
    const diff = await call("diff", { context, from, to }).catch(unlessMissing);
    return !diff || diff.messages.added_ids.includes(id); // What was trimmed ends the search.
  };
  const back = (/** @type {number} */ steps) => `${head.commit}~${steps}`;
  let [near, far] = [0, 1]; // It is there `near` commits back, and not `far` back.
  while (far <= head.depth && !(await isAdded(back(far), back(near)))) [near, far] = [far, far * 2];
  for (far = Math.min(far, head.depth + 1); far - near > 1;) {
    const middle = (near + far) >> 1;
    if (await isAdded(back(middle), back(near))) far = middle;
    else near = middle;
  }
  const found = await commitAt(context, back(near));
  const merged = found.parents[1];
  return merged ? writerOf(context, await commitAt(context, merged), id) : found;
}
