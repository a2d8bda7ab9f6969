// A tile for each metric, with its change against the previous period. Choosing one charts it.

import { ApiError } from "./api.js";
import { byId, fill, make, withVariable } from "./dom.js";
import { figure, isMeaningless } from "./figure.js";
import { percent } from "./format.js";
import { schema } from "./schema.js";
import { changeChoices, choice } from "./view.js";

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
