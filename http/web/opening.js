// Finds a range that has clicks, however long ago they were, for a URL that names none.

import { serverNow, statusOf } from "./api.js";
import { DAY_MS, endOfMinute, isoDate, isoInstant } from "./format.js";

/** @typedef {import("./scope.js").Scope} Scope */

const FIRST_DAY = Date.parse("2000-01-01") / DAY_MS;

/**
 * @param {Scope} scope
 * @param {string} granularity
 * @param {Record<string, string>} range
 * @returns {Promise<string[] | null>} null if retention or a limit refuses to look that far back
 */
async function bucketsWithClicks(scope, granularity, range) {
  try {
    const { series } = await scope.ask({ granularity }, range);
    return series.filter((row) => row.valid || row.invalid).map((row) => row.bucket);
  } catch (failure) {
    if ([410, 422].includes(statusOf(failure))) return null;
    throw failure;
  }
}

/**
 * Retention or a limit may refuse an early `from`, so a binary search finds the earliest allowed.
 * @param {Scope} scope
 */
async function monthsWithClicks(scope) {
  /** @type {string[]} */
  let months = [];
  let [refused, allowed] = [FIRST_DAY - 1, Math.floor(serverNow() / DAY_MS) + 1];
  for (let day = FIRST_DAY; day > refused; day = Math.floor((refused + allowed) / 2)) {
    const found = await bucketsWithClicks(scope, "month", { from: isoDate(day * DAY_MS) });
    if (found) [months, allowed] = [found, day];
    else refused = day;
  }
  return { months, earliestMs: allowed * DAY_MS };
}

/**
 * @param {Scope} scope
 * @returns {Promise<Record<string, string> | null>} null if there are no clicks at all
 */
export async function openingRange(scope) {
  const to = isoInstant(endOfMinute(serverNow()));
  for (const last of ["24h", "1h"]) {
    const recent = await bucketsWithClicks(scope, "total", { last, to });
    if (recent?.length) return { last };
    if (recent) break;
  }
  const { months, earliestMs } = await monthsWithClicks(scope);
  if (!months.length) return null;
  const lastMonthMs = Date.parse(months[months.length - 1]);
  const endMs = Math.min(lastMonthMs + 31 * DAY_MS, serverNow() + DAY_MS / 2);
  const year = { from: isoDate(Math.max(earliestMs, endMs - 370 * DAY_MS)), to: isoDate(endMs) };
  const days = await bucketsWithClicks(scope, "day", year);
  return days?.length ? { from: days[0], to: days[days.length - 1] } : year;
}
