import { svg } from "../core/dom.js";

/** @typedef {[number, number]} Point */

const TREND_STEP_MS = 5 * 60_000;

/** @param {Point[]} points @param {(index: number) => boolean} isJoined To the point before it. */
const path = (points, isJoined = () => true) =>
  points
    .map(([x, y], i) => `${i && isJoined(i) ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`)
    .join("");

/** A fact's weight from when it was written until `turn`, and dashed, for 20 turns more. @param {Api.Fact} fact @param {number} turn */
export function decayChart({ weight, decay, turn: written }, turn) {
  const [WIDTH, HEIGHT, PAD, AHEAD, SAMPLES] = [84, 28, 3, 20, 16];
  const age = Math.max(0, turn - written);
  const base = weight / decay ** age || 1; // A very old weight has rounded to zero.
  /** @param {number} turns @returns {Point} */
  const at = (turns) => [
    PAD + ((WIDTH - 2 * PAD) * turns) / (age + AHEAD),
    HEIGHT - PAD - (HEIGHT - 2 * PAD) * Math.min(1, base * decay ** turns),
  ];
  /** @param {number} start @param {number} length */
  const curve = (start, length) =>
    path(Array.from({ length: SAMPLES + 1 }, (_, i) => at(start + (length * i) / SAMPLES)));
  const [cx, cy] = at(age);
  const label = `Weight ${weight.toFixed(2)}, ${decay === 1 ? "steady" : `times ${decay} each turn`}`;
  return svg(
    "svg",
    { class: "chart decay", width: WIDTH, height: HEIGHT, role: "img", "aria-label": label },
    svg("title", {}, label),
    svg("path", { class: "area", d: `${curve(0, age + AHEAD)}V${HEIGHT}H${PAD}z` }),
    svg("path", { class: "curve", d: curve(0, age) }),
    svg("path", { class: "curve ahead", d: curve(age, AHEAD) }),
    svg("circle", { cx, cy, r: 2.5 }),
  );
}

/**
 * A figure over time, against its aim. The line breaks where nothing was measured.
 * @param {{ time: number, value: number }[]} samples Oldest first.
 * @param {Api.HealthCheck} check @param {(value: number) => string} format
 */
export function trendChart(samples, { aim, alert_at }, format) {
  const [WIDTH, HEIGHT, LEFT, PAD, FOOT] = [280, 104, 48, 8, 22];
  const values = [aim, alert_at ?? aim, ...samples.map(({ value }) => value)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [start, end] = [samples[0].time, samples[samples.length - 1].time];
  const y = (/** @type {number} */ value) =>
    PAD + (HEIGHT - PAD - FOOT) * (high > low ? (high - value) / (high - low) : 0.5);
  const x = (/** @type {number} */ time) =>
    LEFT + (WIDTH - LEFT - PAD) * (end > start ? (time - start) / (end - start) : 1);
  /** @param {string} look @param {number} value */
  const rule = (look, value) =>
    svg("path", { class: `rule ${look}`, d: `M${LEFT} ${y(value)}H${WIDTH}` });
  const clock = (/** @type {number} */ time) =>
    new Date(time).toLocaleString("en", {
      month: "short",
      day: "numeric",
      hour: "numeric",
      minute: "2-digit",
      hourCycle: "h23",
    });
  return svg(
    "svg",
    {
      class: "chart trend",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `From ${format(samples[0].value)} to ${format(values[values.length - 1])}`,
    },
    rule("good", aim),
    typeof alert_at === "number" && rule("bad", alert_at),
    [...new Set([low, high])].map((value) =>
      svg("text", { x: LEFT - 6, y: y(value) + 3, "text-anchor": "end" }, format(value)),
    ),
    end > start && svg("text", { x: LEFT, y: HEIGHT - 2 }, clock(start)),
    svg("text", { x: WIDTH, y: HEIGHT - 2, "text-anchor": "end" }, clock(end)),
    svg("path", {
      class: "curve",
      d: path(
        samples.map(({ time, value }) => [x(time), y(value)]),
        (i) => samples[i].time - samples[i - 1].time <= TREND_STEP_MS,
      ),
    }),
    samples.map(({ time, value }) =>
      svg(
        "circle",
        { cx: x(time), cy: y(value), r: samples.length > 30 ? 1.5 : 2.5 },
        svg("title", {}, `${clock(time)}: ${format(value)}`),
      ),
    ),
  );
}
