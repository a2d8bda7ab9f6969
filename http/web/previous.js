// Loads the earlier period that the tiles are compared with.

import { ApiError, messageOf, orFailure } from "./api.js";
import { isoInstant, MINUTE_MS, rangeInWords, time } from "./format.js";
import { ownField } from "./schema.js";
import { rangePart } from "./view.js";

/** @typedef {import("./api.js").Clicks} Clicks */

/** A lag gets a warning only if it is over both this time and this share of the period. */
const LEAST_LAG_MS = 15 * MINUTE_MS;
const LEAST_LAG_SHARE = 0.01;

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
 * The server can't tell a late load from a time without clicks, so the reader is told of both.
 * @param {Clicks} reply
 * @param {number} endMs up to which the report shows its period
 * @returns {string | null} a warning, if the stream stops well before the period does
 */
export function lagInWords({ from, to, asOf, status }, endMs) {
  if (!asOf || status === "final") return null;
  const end = Math.min(endMs, Date.parse(to));
  const least = Math.max(LEAST_LAG_MS, LEAST_LAG_SHARE * (end - Date.parse(from)));
  if (end - Date.parse(asOf) <= least) return null;
  const effect = "If more are still to come, the tiles and their changes are too low";
  return `Clicks have been counted only up to ${time(asOf)}. ${effect}.`;
}
