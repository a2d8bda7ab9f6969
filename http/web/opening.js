// Finds a range that has clicks, however long ago they were.

import { ApiError, get } from "./api.js";
import { currentView } from "./view.js";

const DAY_MS = 86_400_000;

/** @param {Record<string, string>} range */
async function bucketsWithClicks(range) {
  /** @type {import("./api.js").Clicks} */
  const reply = await get("clicks", { ...Object.fromEntries(currentView()), ...range });
  const buckets = reply.series.filter((row) => row.valid || row.invalid).map((row) => row.bucket);
  return { buckets, asOf: reply.asOf };
}

/** @param {number} milliseconds */
function dateAt(milliseconds) {
  return new Date(milliseconds).toISOString().slice(0, 10);
}

/**
 * Retention or a limit may refuse the longer looks back.
 * @param {number} endMs
 */
async function monthsWithClicks(endMs) {
  for (const days of [endMs / DAY_MS - 10_957, 2500, 700, 360, 85, 28, 6, 0]) {
    try {
      return (
        await bucketsWithClicks({ from: dateAt(endMs - days * DAY_MS), granularity: "month" })
      ).buckets;
    } catch (failure) {
      if (!(failure instanceof ApiError && [410, 422].includes(failure.status))) throw failure;
    }
  }
  return [];
}

/** @returns {Promise<Record<string, string> | null>} null if there are no clicks at all */
export async function openingRange() {
  const recent = await bucketsWithClicks({ last: "24h", granularity: "hour" }).catch(() =>
    bucketsWithClicks({ last: "1m", granularity: "minute" }),
  );
  if (recent.buckets.length) return { last: "24h" };
  const months = await monthsWithClicks(recent.asOf ? Date.parse(recent.asOf) : Date.now());
  if (!months.length) return null;
  const endMs = Date.parse(months[months.length - 1]) + 31 * DAY_MS;
  const from = months.find((month) => Date.parse(month) >= endMs - 370 * DAY_MS) ?? "";
  const days = await bucketsWithClicks({ from, to: dateAt(endMs), granularity: "day" }).catch(
    () => ({ buckets: [dateAt(endMs - 31 * DAY_MS), dateAt(endMs)] }),
  );
  return { from: days.buckets[0], to: days.buckets[days.buckets.length - 1] };
}
