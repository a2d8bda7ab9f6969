// Loads the earlier period that the tiles are compared with.

import { ApiError, messageOf, orFailure } from "./api.js";
import { isoInstant, rangeInWords } from "./format.js";
import { ownField } from "./schema.js";
import { rangePart } from "./view.js";

/** @typedef {import("./api.js").Clicks} Clicks */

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
