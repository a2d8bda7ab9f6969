// The charted metric by weekday and hour.

import { ApiError, orFailure } from "./api.js";
import { byId, fill, make, withVariable } from "./dom.js";
import { figure, isMeaningless } from "./figure.js";
import { DAY_MS } from "./format.js";
import { failureNote, heading, note, warningNote } from "./parts.js";
import { ownField } from "./schema.js";

/**
 * @typedef {import("./api.js").Clicks} Clicks
 * @typedef {import("./schema.js").Metric} Metric
 *
 * @typedef {object} Cell
 * @property {string} text its figure
 * @property {string} words the figure, and how many days it adds up
 * @property {number | null} level what sets its shade: a ratio, or a sum's average for one day
 */

const A_MONDAY = Date.parse("2024-01-01");
const HOUR_MS = DAY_MS / 24;
const WEEK_HOURS = 7 * 24;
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
 * How often an hour of the week comes in the range, by the wall clock. Monday 0:00 is hour 0.
 * @param {Clicks} reply
 * @param {number} endMs up to which the report shows the range
 * @param {number} hour
 */
function timesInRange({ from, to }, endMs, hour) {
  const [first, last] = [from, to].map((end) => Date.parse(`${end.slice(0, 19)}Z`));
  const end = last - Math.max(0, Date.parse(to) - endMs);
  const weeksUpTo = (/** @type {number} */ hours) => Math.ceil((hours - hour) / WEEK_HOURS);
  const hoursAt = (/** @type {number} */ ms) => (ms - A_MONDAY) / HOUR_MS;
  return Math.max(0, weeksUpTo(hoursAt(end)) - weeksUpTo(Math.floor(hoursAt(first))));
}

/**
 * Thirty days have five of some weekdays and four of others, so sums are ranked by their averages.
 * @param {Clicks} reply
 * @param {number} endMs
 * @param {Metric} metric
 * @param {string | null} currency
 * @returns {Cell[]} one for each hour of the week
 */
function cellsOf(reply, endMs, metric, currency) {
  const place = (/** @type {import("./api.js").Row} */ row) =>
    24 * (row[ownField("weekday")] - 1) + row[ownField("hour_of_day")];
  const values = new Map(reply.series.map((row) => [place(row), row[metric.name]]));
  const isRatio = metric.decimals === null;
  return [...Array(WEEK_HOURS).keys()].map((hour) => {
    const times = isRatio ? 0 : timesInRange(reply, endMs, hour);
    const value = values.get(hour) ?? (times ? 0 : null);
    const text = figure(metric, value, currency);
    const level = value === null ? null : Number(value) / Math.max(times, 1);
    return { text, words: times > 1 ? `${text} over ${times} days` : text, level };
  });
}

/**
 * @param {Cell[]} cells
 * @param {Metric} metric
 */
function grid(cells, metric) {
  // A ratio seldom comes near 0, so its shades start from its smallest value.
  const known = cells.flatMap(({ level }) => level ?? []);
  const least = metric.decimals === null ? Math.min(...known) : 0;
  const spread = Math.max(...known) - least;
  const heat = (/** @type {number} */ level) => 0.1 + 0.9 * (spread ? (level - least) / spread : 1);
  const cell = (/** @type {number} */ day, /** @type {number} */ hour) => {
    const { text, words, level } = cells[24 * day + hour];
    const title = `${WEEKDAYS[day]} ${hour}:00–${hour + 1}:00: ${words}`;
    const element = make("td", { title }, make("span", { className: "unseen" }, text));
    return withVariable(element, "heat", level ? heat(level) : 0);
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

/** @param {Cell[]} cells */
function peakInWords(cells) {
  const highest = Math.max(...cells.map(({ level }) => level ?? 0));
  if (!highest) return "";
  const hour = cells.findIndex(({ level }) => level === highest);
  return `Highest on ${WEEKDAYS[Math.floor(hour / 24)]} ${hour % 24}:00, with ${cells[hour].words}`;
}

/**
 * @param {Clicks | ApiError} reply
 * @param {number} endMs up to which the report shows its period
 * @param {Metric} metric
 * @param {string | null} currency
 * @param {string[]} shownCodes of the warnings that are above all the cards
 */
export function showHeatmap(reply, endMs, metric, currency, shownCodes) {
  const title = `${metric.label} by weekday and hour`;
  if (reply instanceof ApiError) return fill(byId("heatmap"), [heading(title), failureNote(reply)]);
  if (isMeaningless(metric, currency))
    return fill(byId("heatmap"), [heading(title), note("Choose one account.")]);
  const warnings = (reply.warnings ?? []).filter(({ code }) => !shownCodes.includes(code));
  const cells = cellsOf(reply, endMs, metric, currency);
  fill(byId("heatmap"), [
    heading(title, note(peakInWords(cells))),
    grid(cells, metric),
    ...warnings.map(({ message }) => warningNote(message)),
  ]);
}
