// Finds a range that has clicks, however long ago they were.

import { ApiError, get } from "./api.js";
import { currentView } from "./view.js";

const DAY_MS = 86_400_000;
const FIRST_DAY = Date.parse("2000-01-01") / DAY_MS;

/** @param {Record<string, string>} range */
async function bucketsWithClicks(range) {
  /** @type {import("./api.js").Clicks} */
  const reply = await get("clicks", {
    ...Object.fromEntries(currentView()),
    ...range,
    source: "best",
  });
  const buckets = reply.series.filter((row) => row.valid || row.invalid).map((row) => row.bucket);
  return { buckets, asOf: reply.asOf };
}

/** @param {number} milliseconds */
function dateAt(milliseconds) {
  return new Date(milliseconds).toISOString().slice(0, 10);
}

/**
 * Retention or a limit may refuse to look far back, so this halves its way to the earliest day.
 * @param {number} endMs
 */
async function monthsWithClicks(endMs) {
  /** @type {string[]} */
  let months = [];
  let [refused, allowed] = [FIRST_DAY - 1, Math.floor(endMs / DAY_MS) + 1];
  for (let day = FIRST_DAY; day > refused; day = Math.floor((refused + allowed) / 2)) {
    try {
      ({ buckets: months } = await bucketsWithClicks({
        from: dateAt(day * DAY_MS),
        granularity: "month",
      }));
      allowed = day;
    } catch (failure) {
      if (!(failure instanceof ApiError && [410, 422].includes(failure.status))) throw failure;
      refused = day;
    }
  }
  return { months, earliestMs: allowed * DAY_MS };
}

/** @returns {Promise<Record<string, string> | null>} null if there are no clicks at all */
export async function openingRange() {
  const recent = await bucketsWithClicks({ last: "24h", granularity: "hour" }).catch(() =>
    bucketsWithClicks({ last: "1m", granularity: "minute" }),
  );
  if (recent.buckets.length) return { last: "24h" };
  const { months, earliestMs } = await monthsWithClicks(
    recent.asOf ? Date.parse(recent.asOf) : Date.now(),
  );
  if (!months.length) return null;
  const endMs = Date.parse(months[months.length - 1]) + 31 * DAY_MS;
  const from = dateAt(Math.max(earliestMs, endMs - 370 * DAY_MS));
  const days = await bucketsWithClicks({ from, to: dateAt(endMs), granularity: "day" });
  return { from: days.buckets[0], to: days.buckets[days.buckets.length - 1] };
}
