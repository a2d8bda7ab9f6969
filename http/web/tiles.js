// A tile for each metric, with its change against the previous period. Choosing one charts it.

import { ApiError, messageOf, orFailure } from "./api.js";
import { byId, fill, make, withVariable } from "./dom.js";
import { figure, isMeaningless } from "./figure.js";
import { isoInstant, percent, rangeInWords } from "./format.js";
import { ownField, schema } from "./schema.js";
import { changeChoices, choice, rangePart } from "./view.js";

/**
 * @typedef {import("./api.js").Clicks} Clicks
 * @typedef {import("./schema.js").Metric} Metric
 */

/** A figure of more characters gets a tile of twice the width. */
const LONG_FIGURE = 13;

export function chartedMetric() {
  return schema.metrics.find(({ name }) => name === choice("chart")) ?? schema.metrics[0];
}

/**
 * The period before, in full. This week goes with last week, and not with the days before Monday.
 * @param {import("./scope.js").Scope} scope
 * @returns {Promise<Clicks>}
 */
async function askForPeriodBefore(scope) {
  const period = { this_week: "last_week", this_month: "last_month" }[rangePart("period")];
  if (period) return scope.ask({ period }, {});
  const both = await scope.ask({ compare: "previous" }, scope.period);
  return { ...both, ...both.previous, totals: both.totals[ownField("previous")] };
}

/**
 * A period that is still running is compared with as much of the one before as has passed of it.
 * @param {import("./scope.js").Scope} scope
 */
async function askForPrevious(scope) {
  const before = await askForPeriodBefore(scope);
  const [from, to] = [scope.period.from, scope.period.to].map(Date.parse);
  const passedMs = Math.min(scope.endMs, to) - from;
  const isRunning = passedMs > 0 && (scope.endMs < to || rangePart("period").startsWith("this_"));
  const end = Date.parse(before.from) + passedMs;
  if (!isRunning || end >= Date.parse(before.to)) return before;
  return scope.ask({}, { from: before.from, to: isoInstant(end) });
}

/** @param {import("./scope.js").Scope} scope */
export function loadPrevious(scope) {
  return orFailure(askForPrevious(scope));
}

/** @param {Clicks | ApiError} previous */
export function comparisonInWords(previous) {
  if (!(previous instanceof ApiError)) return `Compared with ${rangeInWords(previous)}`;
  const cause =
    previous.status === 410 ? "It is no longer kept in enough detail." : messageOf(previous);
  return `The period before can't be compared. ${cause}`;
}

/**
 * @param {Metric} metric
 * @param {number} now
 * @param {number} before
 */
function change({ better }, now, before) {
  if (now === before) return { text: "No change", tone: "" };
  if (!before) return { text: "None before", tone: "" };
  const sign = Math.sign(now - before);
  const share = Math.abs(now - before) / before;
  const text = `${sign > 0 ? "▲" : "▼"} ${share < 0.001 ? "under " : ""}${percent(Math.max(share, 0.001))}`;
  return { text, tone: ["bad", "", "good"][1 + sign * better] };
}

/**
 * @param {import("./api.js").Row} totals
 * @param {Clicks | ApiError} previous
 * @param {string | null} currency
 */
export function showTiles(totals, previous, currency) {
  const tiles = schema.metrics.map((metric) => {
    const now = totals[metric.name];
    const before = previous instanceof ApiError ? null : previous.totals[metric.name];
    const isCompared = now !== null && before !== null && !isMeaningless(metric, currency);
    const { text = "", tone = "" } = isCompared ? change(metric, Number(now), Number(before)) : {};
    const value = figure(metric, now, currency);
    return make(
      "button",
      {
        className: value.length > LONG_FIGURE ? "tile wide" : "tile",
        title: isCompared ? `Before: ${figure(metric, before, currency)}` : "",
        ariaPressed: String(metric === chartedMetric()),
        onclick: () => changeChoices({ chart: metric.name }),
      },
      make("span", { className: "label" }, metric.label),
      withVariable(make("span", { className: "value" }, value), "length", value.length),
      make("span", { className: `change ${tone}` }, text),
    );
  });
  fill(byId("tiles"), tiles);
}
