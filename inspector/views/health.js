import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, duration, number, words } from "../core/format.js";
import { badge, hint, link, listed, row, when } from "../core/widgets.js";
import { trendChart } from "./charts.js";

/** Rounding must not turn a fault into a clean 0% or 100%. @param {number} share */
function percent(share) {
  const shown = share > 0 && share < 1 ? Math.min(Math.max(share, 0.0001), 0.9999) : share;
  return `${Number((100 * shown).toFixed(2))}%`;
}

/** @type {[Exclude<keyof Api.HealthPoint, "time">, string, (value: number) => string][]} */
const FIGURES = [
  ["required_share", "Required fields present", percent],
  ["knowledge_age_seconds", "Age of knowledge", duration],
  ["red_share", "Red validations", percent],
  ["verified_share", "Verified facts", percent],
  ["conflict_share", "Writes in conflict", percent],
  ["settled_share", "Conflicts settled", percent],
  ["entity_density", "Entity density of prompts", (value) => value.toFixed(3)],
];

/** @param {string} status */
const standing = (status) =>
  badge(words(status), { good: "good", off_aim: "warn", alert: "bad" }[status]);

/** @param {Api.Health} health @param {(typeof FIGURES)[number]} figure */
function figureCard(health, [name, title, format]) {
  const check = health.checks.find(({ key }) => key === name);
  if (!check) return undefined;
  const value = health[name];
  const samples = (health.trend ?? []).flatMap((point) => {
    const value = point[name];
    return typeof value === "number" ? [{ time: Date.parse(point.time), value }] : [];
  });
  const [aim, alert] = check.higher_is_better ? ["≥", "under"] : ["≤", "over"];
  return h(
    "article",
    "card figure",
    h("div", "row spread", h("h3", "", title), standing(check.status)),
    h("div", "big", typeof value === "number" ? format(value) : "–"),
    h(
      "div",
      "meta",
      `Aim ${aim} ${format(check.aim)}`,
      typeof check.alert_at === "number" && ` · alert ${alert} ${format(check.alert_at)}`,
      ` · ${number(check.count)} counted`,
    ),
    samples.length > 0
      ? trendChart(samples, check, format)
      : hint(typeof value === "number" ? "No trend yet." : "Nothing to count yet."),
  );
}

/** @param {import("../core/route.js").Route} scope */
export async function healthView({ context, prefix }) {
  const health = await call("health", { context, prefix });
  return h(
    "div",
    "sheet",
    row(
      h("h2", "title", "Health"),
      standing(health.status),
      !context && hint(health.sampled ? "A sample of " : "", counted(health.contexts, "context")),
    ),
    h(
      "div",
      "figures",
      FIGURES.map((figure) => figureCard(health, figure)),
    ),
    hint("The green line is the aim, and the red one is where an alert begins."),
    listed("Alerts", health.alerts, (alert) =>
      h(
        "div",
        "card",
        row(badge(words(alert.kind), "bad"), h("span", "text", alert.message)),
        h(
          "div",
          "row meta",
          alert.context && link({ context: alert.context, view: "review" }, alert.context),
          when(alert.time),
        ),
      ),
    ),
  );
}
