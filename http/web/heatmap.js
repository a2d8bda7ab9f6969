// The charted metric by weekday and hour.

import { ApiError, orFailure } from "./api.js";
import { byId, fill, make, withVariable } from "./dom.js";
import { figure, isMeaningless } from "./figure.js";
import { DAY_MS } from "./format.js";
import { failureNote, heading, note, warningNote } from "./parts.js";
import { ownField } from "./schema.js";

/** @typedef {import("./api.js").Clicks} Clicks */

const A_MONDAY = Date.parse("2024-01-01");
const HOURS = [...Array(24).keys()];
const WEEKDAYS = [...Array(7).keys()].map((day) =>
  new Date(A_MONDAY + day * DAY_MS).toLocaleDateString(undefined, {
    weekday: "short",
    timeZone: "UTC",
  }),
);

/** @param {import("./scope.js").Scope} scope */
export function loadHeatmap(scope) {
  return orFailure(scope.ask({ groupBy: ["weekday", "hour_of_day"].map(ownField).join() }));
}

/**
 * @param {Clicks} reply
 * @param {import("./schema.js").Metric} metric
 * @param {string | null} currency
 */
function grid({ series }, metric, currency) {
  const place = (/** @type {import("./api.js").Row} */ row) =>
    24 * (row[ownField("weekday")] - 1) + row[ownField("hour_of_day")];
  const values = new Map(series.map((row) => [place(row), row[metric.name]]));
  // A ratio seldom comes near 0, so its shades start from its smallest value.
  const known = [...values.values()].filter((value) => value !== null).map(Number);
  const least = metric.decimals === null ? Math.min(...known) : 0;
  const spread = Math.max(...known) - least;
  const heat = (/** @type {number} */ value) => 0.1 + 0.9 * (spread ? (value - least) / spread : 1);
  const cell = (/** @type {number} */ day, /** @type {number} */ hour) => {
    const value = values.get(24 * day + hour) ?? (metric.decimals === null ? null : 0);
    const text = figure(metric, value, currency);
    const title = `${WEEKDAYS[day]} ${hour}:00–${hour + 1}:00: ${text}`;
    const element = make("td", { title }, make("span", { className: "unseen" }, text));
    return withVariable(element, "heat", Number(value) ? heat(Number(value)) : 0);
  };
  const hours = HOURS.map((hour) => make("th", { scope: "col" }, make("span", {}, String(hour))));
  const rows = WEEKDAYS.map((name, day) =>
    make("tr", {}, make("th", { scope: "row" }, name), ...HOURS.map((hour) => cell(day, hour))),
  );
  return make(
    "table",
    { className: "heatmap", ariaLabel: "By weekday and hour" },
    make("thead", {}, make("tr", {}, make("th"), ...hours)),
    make("tbody", {}, ...rows),
  );
}

/**
 * @param {Clicks} reply
 * @param {import("./schema.js").Metric} metric
 * @param {string | null} currency
 */
function peakInWords({ series }, metric, currency) {
  const [peak] = series.toSorted((a, b) => Number(b[metric.name]) - Number(a[metric.name]));
  if (!Number(peak?.[metric.name])) return "";
  const when = `${WEEKDAYS[peak[ownField("weekday")] - 1]} ${peak[ownField("hour_of_day")]}:00`;
  return `Highest on ${when}, with ${figure(metric, peak[metric.name], currency)}`;
}

/**
 * @param {Clicks | ApiError} reply
 * @param {import("./schema.js").Metric} metric
 * @param {string | null} currency
 * @param {string[]} shownCodes of the warnings that are above all the cards
 */
export function showHeatmap(reply, metric, currency, shownCodes) {
  const title = `${metric.label} by weekday and hour`;
  if (reply instanceof ApiError) return fill(byId("heatmap"), [heading(title), failureNote(reply)]);
  if (isMeaningless(metric, currency))
    return fill(byId("heatmap"), [heading(title), note("Choose one account.")]);
  const warnings = (reply.warnings ?? []).filter(({ code }) => !shownCodes.includes(code));
  fill(byId("heatmap"), [
    heading(title, note(peakInWords(reply, metric, currency))),
    grid(reply, metric, currency),
    ...warnings.map(({ message }) => warningNote(message)),
  ]);
}
