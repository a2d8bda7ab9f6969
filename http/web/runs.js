// The operator's cards on runs: which is in force on each day, and how far it is from the stream.

import { ApiError, get, orFailure } from "./api.js";
import { make } from "./dom.js";
import { count, DAY_MS, isoDate, isoInstant, percent, time } from "./format.js";
import { card, note, Pages, statusBadge, table } from "./parts.js";
import { ownParameters } from "./schema.js";

/**
 * @typedef {import("./api.js").Row} Row
 * @typedef {{from: number, to: number}} Span in milliseconds
 * @typedef {Span & {run: Row}} Stretch
 * @typedef {Span & {date: string, zone: string, stretches: Stretch[]}} Day
 */

const dayPages = new Pages("days", 7);
const runPages = new Pages("runs", 10);
const MOST_NAMED_RUNS = 3;

/** @type {[string, "number"][]} */
const DRIFT_COLUMNS = [
  ["Valid", "number"],
  ["In the stream", "number"],
  ["Drift in valid", "number"],
  ["Drift in all", "number"],
];

/**
 * At each instant, the run in force is the last committed one that covers it.
 * @param {Row[]} runs
 * @returns {Stretch[]} in order of time
 */
function stretchesInForce(runs) {
  const finals = runs.filter(({ kind, state }) => kind === "final" && state === "committed");
  /** @type {Stretch[]} */
  const stretches = [];
  for (const run of finals.sort((a, b) => a.commit_order - b.commit_order)) {
    const [from, to] = [Date.parse(run.from), Date.parse(run.to)];
    // A new run mostly comes after all the others, so the search starts at the end.
    const first = stretches.findLastIndex((one) => one.to <= from) + 1;
    const end = Math.max(first, stretches.findLastIndex((one) => one.from < to) + 1);
    const covered = stretches.slice(first, end);
    const before = covered.filter((one) => one.from < from).map((one) => ({ ...one, to: from }));
    const after = covered.filter((one) => one.to > to).map((one) => ({ ...one, from: to }));
    stretches.splice(first, covered.length, ...before, { from, to, run }, ...after);
  }
  return stretches;
}

/**
 * @param {Stretch[]} stretches
 * @param {Span} span
 */
function within(stretches, { from, to }) {
  return stretches.filter((one) => one.from < to && one.to > from);
}

/**
 * @param {Record<string, string>} parameters
 * @param {AbortSignal} signal
 */
function askForClicks(parameters, signal) {
  return get("clicks", ownParameters(parameters), signal);
}

/**
 * @param {Span} span
 * @param {string} source
 * @param {AbortSignal} signal
 * @returns {Promise<Row | ApiError>} its totals
 */
function totalsOver({ from, to }, source, signal) {
  const range = { from: isoInstant(from), to: isoInstant(to), granularity: "total" };
  return orFailure(askForClicks({ ...range, source }, signal).then((reply) => reply.totals));
}

/**
 * @param {bigint} ours
 * @param {bigint} theirs
 */
function drift(ours, theirs) {
  if (ours === theirs) return "0";
  const [sign, larger, smaller] = ours > theirs ? ["+", ours, theirs] : ["−", theirs, ours];
  const share = Number(larger - smaller) / Number(larger);
  return `${sign}${count(larger - smaller)} (${percent(share, 2)})`;
}

/**
 * @param {Row | ApiError} ours
 * @param {Row | ApiError} stream which retention may have dropped
 */
function driftCells(ours, stream) {
  const unknown = (/** @type {ApiError} */ { message }) =>
    make("span", { className: "muted", title: message }, "Unknown");
  if (ours instanceof ApiError) return [unknown(ours), "", "", ""];
  if (stream instanceof ApiError) return [count(ours.valid), unknown(stream), "", ""];
  const all = (/** @type {Row} */ { valid, invalid }) => BigInt(valid) + BigInt(invalid);
  if (!all(stream)) return [count(ours.valid), "Nothing", "", ""]; // as with imported history
  return [
    count(ours.valid),
    count(stream.valid),
    drift(BigInt(ours.valid), BigInt(stream.valid)),
    drift(all(ours), all(stream)),
  ];
}

/**
 * The server knows where a zone's days begin.
 * @param {string[]} dates the newest first
 * @param {string} zone
 * @param {AbortSignal} signal
 * @returns {Promise<(Span & {date: string})[]>}
 */
function daysIn(dates, zone, signal) {
  const days = dates.map(async (date) => {
    const utc = { date, from: Date.parse(date), to: Date.parse(date) + DAY_MS };
    if (zone === "UTC") return utc;
    const range = { from: date, to: date, tz: zone, granularity: "total" };
    const reply = await orFailure(askForClicks(range, signal));
    if (reply instanceof ApiError) return utc;
    return { date, from: Date.parse(reply.from), to: Date.parse(reply.to) };
  });
  return Promise.all(days);
}

/**
 * A run by local day has the days of its own zone. Every other run, and a gap, has those of UTC.
 * @param {string[]} dates
 * @param {Stretch[]} all
 * @param {AbortSignal} signal
 * @returns {Promise<Day[]>}
 */
async function listDays(dates, all, signal) {
  const zoneOf = (/** @type {Stretch} */ { run }) => run.tz ?? "UTC";
  const [newest, oldest] = [dates[0], dates[dates.length - 1]].map(Date.parse);
  const near = within(all, { from: oldest - DAY_MS, to: newest + 2 * DAY_MS });
  const lists = [...new Set(["UTC", ...near.map(zoneOf)])].map(async (zone) => {
    const own = near.filter((one) => zoneOf(one) === zone);
    const days = await daysIn(dates, zone, signal);
    return days.map((day) => ({ ...day, zone, stretches: within(own, day) }));
  });
  const days = (await Promise.all(lists)).flat();
  return dates.flatMap((date) => {
    const covered = days.filter((day) => day.date === date && day.stretches.length);
    return covered.length ? covered : days.filter((day) => day.date === date).slice(0, 1);
  });
}

/**
 * @param {Day} day
 * @param {AbortSignal} signal
 */
async function dayCells(day, signal) {
  const [best, stream] = await Promise.all(
    ["best", "stream"].map((source) => totalsOver(day, source, signal)),
  );
  const ids = [...new Set(day.stretches.map(({ run }) => run.id))];
  const more = ids.length > MOST_NAMED_RUNS ? ` and ${ids.length - MOST_NAMED_RUNS} more` : "";
  const finalMs = day.stretches.reduce(
    (sum, one) => sum + Math.min(one.to, day.to) - Math.max(one.from, day.from),
    0,
  );
  return [
    day.zone === "UTC" ? day.date : `${day.date} in ${day.zone}`,
    statusBadge(finalMs === day.to - day.from, finalMs > 0),
    make("span", { title: ids.join(", ") }, ids.slice(0, MOST_NAMED_RUNS).join(", ") + more),
    ...driftCells(best, stream),
  ];
}

/**
 * @param {Row[]} runs
 * @param {AbortSignal} signal
 */
export async function daysCard(runs, signal) {
  const [title, stretches] = ["Final figures by day", stretchesInForce(runs)];
  if (!stretches.length) return card(title, "", note("None yet. A recount makes a day final."));
  // A local day is dated by its middle.
  const dayAt = (/** @type {number} */ ms) => Math.floor(ms / DAY_MS);
  const lead = (/** @type {Stretch} */ { run }) => (run.tz && run.tz !== "UTC" ? DAY_MS / 2 : 1);
  const [first, last] = [stretches[0], stretches[stretches.length - 1]];
  const newest = dayAt(last.to - lead(last));
  const total = newest - dayAt(first.from + lead(first)) + 1;
  const ages = dayPages.slice([...Array(total).keys()]);
  const dates = ages.map((age) => isoDate((newest - age) * DAY_MS));
  const days = await listDays(dates, stretches, signal);
  const rows = await Promise.all(days.map((day) => dayCells(day, signal)));
  return card(
    title,
    note("Drift is against the stream as it is now. “Drift in all” counts invalid clicks too."),
    table(title, [["Day (UTC)"], ["Status"], ["Runs in force"], ...DRIFT_COLUMNS], rows),
    dayPages.buttons(total),
  );
}

/**
 * A committed correction has become the stream, and so has no drift.
 * @param {Row} run
 * @param {AbortSignal} signal
 */
async function runCells(run, signal) {
  const span = { from: Date.parse(run.from), to: Date.parse(run.to) };
  const figures =
    run.kind === "final" || run.state === "staged"
      ? driftCells(run.totals, await totalsOver(span, "stream", signal))
      : [count(run.totals.valid), "", "", ""];
  return [run.id, `${run.state} ${run.kind}`, time(run.from), time(run.to), ...figures];
}

/**
 * @param {Row[]} runs in order of staging
 * @param {AbortSignal} signal
 */
export async function runsCard(runs, signal) {
  if (!runs.length) return card("Runs", "", note("None has been staged."));
  const shown = runPages.slice(runs.toReversed());
  const rows = await Promise.all(shown.map((run) => runCells(run, signal)));
  return card(
    "Runs",
    note("The last staged first"),
    table("Runs", [["Run"], ["State"], ["From (UTC)"], ["To"], ...DRIFT_COLUMNS], rows),
    runPages.buttons(runs.length),
  );
}
