import { ApiError, call, unlessMissing } from "../core/api.js";
import { fill } from "../core/dom.js";
import { hint } from "../core/widgets.js";

/** @typedef {{ branches: Api.RefsRef[], tags: Api.RefsRef[] }} Refs */

/** @param {{ event: string }} news */
const voids = ({ event }) => event === "epoch" || event === "dropped";

/** @param {string} context @returns {Promise<Refs>} */
export async function refsOf(context) {
  const [heads, marks] = await Promise.all([
    call("branch", { context }).catch(unlessMissing),
    call("tag", { context }).catch(unlessMissing),
  ]);
  return { branches: heads?.branches ?? [], tags: marks?.tags ?? [] };
}

/**
 * Reports what happens in a context until `signal` ends it. `watch` follows one branch, so the
 * others are looked at each time that it returns.
 * @param {string} context @param {AbortSignal} signal
 * @param {(news: { refs: Refs, isVoid: boolean, alerts: Api.Notice[] }) => Promise<void>} report
 *   With `isVoid`, something was forgotten or dropped, and what was read before must go.
 */
export async function follow(context, signal, report) {
  const PAUSE_MS = 200;
  let cursor = "";
  while (!signal.aborted) {
    try {
      // A browser has six connections for all tabs, so a hidden one holds none.
      const wait = cursor && !document.hidden ? "2s" : undefined;
      const answer = await call("watch", { context, cursor, wait }, { signal });
      await report({
        refs: await refsOf(context),
        isVoid: answer.events.some(voids),
        alerts: answer.events.flatMap(({ event, notice }) =>
          event === "alert" && notice ? [notice] : [],
        ),
      });
      cursor = answer.cursor;
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof ApiError)) throw error;
    }
    await new Promise((wake) => setTimeout(wake, document.hidden ? 10 * PAUSE_MS : PAUSE_MS));
  }
}

/**
 * Shows `content` until one of the contexts that it quotes forgets something or is dropped. It is
 * not read again unasked, because a search for what is being forgotten raises an alert.
 * @param {string[]} contexts @param {HTMLElement} content
 */
export async function untilForgotten(contexts, content) {
  const PAUSE_MS = 2000;
  const address = location.hash;
  const cursors = new Map(contexts.map((context) => [context, ""]));
  const isVoid = async () => {
    const looks = [...cursors].map(async ([context, cursor]) => {
      const answer = await call("watch", { context, cursor }).catch(() => undefined);
      cursors.set(context, answer?.cursor ?? cursor);
      return answer?.events.some(voids);
    });
    return (await Promise.all(looks)).includes(true);
  };
  const look = async () => {
    if (!content.isConnected && location.hash !== address) return;
    if (document.hidden || !(await isVoid())) setTimeout(look, PAUSE_MS);
    else
      fill(content, hint("Something here has been forgotten or dropped. Reload to see the rest."));
  };
  await isVoid();
  setTimeout(look, PAUSE_MS);
  return content;
}
