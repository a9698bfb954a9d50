/** @param {string} id */
export const shortId = (id) => id.slice(0, 8);

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} one @param {string} [many] */
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

/** @param {string} name Such as `wrong_fact`. */
export const words = (name) => name.replaceAll("_", " ");

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds >= 2 * 86400) return `${Math.round(seconds / 86400)} days`;
  if (seconds >= 2 * 3600) return `${Math.round(seconds / 3600)} h`;
  return seconds >= 120 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds)} s`;
}

/** @param {string} time */
export function fromNow(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  if (seconds > 1) return `in ${duration(seconds)}`;
  return seconds > -10 ? "just now" : `${duration(-seconds)} ago`;
}
