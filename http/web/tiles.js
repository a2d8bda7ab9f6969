// A tile for each metric, with its change against the previous period. Choosing one charts it.

import { ApiError, messageOf, orFailure } from "./api.js";
import { byId, fill, make, withVariable } from "./dom.js";
import { isoInstant, percent, rangeInWords } from "./format.js";
import { figure, ownField, schema } from "./schema.js";
import { endOfThisMinute } from "./scope.js";
import { changeChoices, choice } from "./view.js";

/**
 * @typedef {import("./api.js").Clicks} Clicks
 * @typedef {import("./schema.js").Metric} Metric
 */

export function chartedMetric() {
  return schema.metrics.find(({ name }) => name === choice("chart")) ?? schema.metrics[0];
}

/**
 * A period that is still running is compared with as much of the one before as has passed of it.
 * @param {import("./scope.js").Scope} scope
 * @returns {Promise<Clicks>}
 */
async function askForPrevious(scope) {
  const both = await scope.ask({ compare: "previous" });
  const range = /** @type {{from: string, to: string}} */ (both.previous);
  const [now, from] = [endOfThisMinute(), Date.parse(both.from)];
  if (now <= from || now >= Date.parse(both.to))
    return { ...both, ...range, totals: both.totals[ownField("previous")] };
  const end = Math.min(Date.parse(range.from) + now - from, Date.parse(range.to));
  return scope.ask({}, { from: range.from, to: isoInstant(end) });
}

/** @param {import("./scope.js").Scope} scope */
export function loadPrevious(scope) {
  return orFailure(askForPrevious(scope));
}

/** @param {Clicks | ApiError} previous */
export function comparisonInWords(previous) {
  return previous instanceof ApiError
    ? `The period before can't be compared. ${messageOf(previous)}`
    : `Compared with ${rangeInWords(previous)}`;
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
    const isCompared = now !== null && before !== null;
    const { text = "", tone = "" } = isCompared ? change(metric, Number(now), Number(before)) : {};
    const value = figure(metric, now, currency);
    return make(
      "button",
      {
        className: "tile",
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
