import { decodeAnswer } from "./json.js";
import { currentToken, isFromDaemon, post } from "./session.js";

/** Gets the events `signed-out` and `stopped`, which concern the whole page. */
export const connection = new EventTarget();

/** Whether the last answer said so of the token. Elements of the class `writes` are then hidden. */
export const isReadOnly = () => document.body.classList.contains("read-only");

export class ApiError extends Error {
  /** @param {number} status @param {string} message @param {Api.ConflictCollision[]} collisions */
  constructor(status, message, collisions = []) {
    super(message);
    this.status = status;
    this.collisions = collisions;
  }
}

/** For `catch`: what is not found becomes `undefined`. @param {unknown} error */
export function unlessMissing(error) {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}

/**
 * @template {keyof Api.Answers} Operation
 * @param {Operation} operation
 * @param {Record<string, unknown>} request
 * @param {{ signal?: AbortSignal, value?: Api.Json }} options `value` is sent as it is written.
 * @returns {Promise<Api.Answers[Operation]>}
 */
export async function call(operation, request, { signal, value } = {}) {
  const members = JSON.stringify(request);
  const body = value === undefined ? members : `${members.slice(0, -1)},"value":${value}}`;
  let response, text;
  try {
    const headers = { Authorization: `Bearer ${currentToken()}` };
    response = await post(`v1/${operation}`, headers, { body, signal });
    text = (await response.text()).trimEnd();
  } catch (error) {
    if (!signal?.aborted) connection.dispatchEvent(new Event("stopped"));
    throw error;
  }
  if (!isFromDaemon(response)) {
    if (response.status >= 500) connection.dispatchEvent(new Event("stopped"));
    // Not its status, since a proxy's 404 doesn't say that a context is missing.
    throw new ApiError(502, `a proxy answered with status ${response.status}`);
  }
  document.body.classList.toggle("read-only", response.headers.get("Ctxvc-Access") === "read-only");
  const answer = decodeAnswer(text);
  if (response.ok) return /** @type {Api.Answers[Operation]} */ (answer);
  if (response.status === 401) connection.dispatchEvent(new Event("signed-out"));
  const { error, message, conflicts } =
    /** @type {{ error?: { message: string }, message: string, conflicts?: Api.ConflictCollision[] }} */ (
      answer
    );
  throw new ApiError(response.status, error?.message ?? message, conflicts);
}

/**
 * @template {"ls" | "log" | "show" | "diff"} Operation
 * @param {Operation} operation @param {Record<string, unknown>} request
 * @returns {AsyncGenerator<Api.Answers[Operation], void>}
 */
export async function* pages(operation, request) {
  for (let page = /** @type {string | undefined} */ (""); page !== undefined;) {
    const answer = await call(operation, { ...request, page });
    yield answer;
    page = answer.next || undefined;
  }
}

/** @param {string} context @param {string} [rev] */
export const commitAt = async (context, rev) =>
  (await call("log", { context, rev, limit: 1 })).commits[0];
