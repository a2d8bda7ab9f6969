// Numbers and times, for people. The server writes an instant in the zone that was asked for, so
// nothing here depends on the browser's zone.

export const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

/** @param {import("./api.js").Sum | bigint} value */
export function count(value) {
  return new Intl.NumberFormat().format(value);
}

/**
 * Keeps two digits of a small share, so that it isn't taken for none.
 * @param {number} fraction
 */
export function percent(fraction, decimals = 1) {
  const isSmall = fraction !== 0 && Math.abs(fraction) < 10 ** -(decimals + 2);
  const digits = isSmall
    ? { maximumSignificantDigits: 2 }
    : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return fraction.toLocaleString(undefined, { style: "percent", ...digits });
}

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return `${(value / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {string} name of a field */
export function title(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** @param {number} milliseconds */
export function endOfMinute(milliseconds) {
  return (Math.floor(milliseconds / MINUTE_MS) + 1) * MINUTE_MS;
}

/** @param {number} milliseconds */
export function isoInstant(milliseconds) {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}

/** @param {number} milliseconds */
export function isoDate(milliseconds) {
  return isoInstant(milliseconds).slice(0, 10);
}

/** @param {string} instant or a date */
export function time(instant) {
  return instant.slice(0, 16).replace("T", " ");
}

/** @param {string} instant */
function offsetOf(instant) {
  return `UTC${instant.slice(19).replace("Z", "")}`;
}

/** @param {string} instant */
export function timeInZone(instant) {
  return `${time(instant)} ${offsetOf(instant)}`;
}

/**
 * @param {string} instant or a date
 * @param {Intl.DateTimeFormatOptions} options
 */
function day(instant, options = {}) {
  const style = { month: "short", day: "numeric", timeZone: "UTC", ...options };
  return new Date(instant.slice(0, 10)).toLocaleDateString(undefined, /** @type {any} */ (style));
}

/**
 * Labels for a chart's buckets. A time that comes twice, as when summer time ends, gets its offset.
 * @param {string[]} buckets
 */
export function bucketLabels(buckets) {
  const spansYears = buckets[0]?.slice(0, 4) !== buckets.at(-1)?.slice(0, 4);
  const labels = buckets.map((bucket) =>
    bucket.includes("T")
      ? `${day(bucket)} ${bucket.slice(11, 16)}`
      : day(bucket, spansYears ? { year: "numeric" } : {}),
  );
  const seen = new Set();
  const repeated = new Set(labels.filter((label) => seen.has(label) || !seen.add(label)));
  return labels.map((label, i) =>
    repeated.has(label) ? `${label} ${offsetOf(buckets[i])}` : label,
  );
}

/**
 * The first and the last day of a range, or null unless it is made of whole days.
 * @param {{from: string, to: string}} range
 */
export function wholeDays({ from, to }) {
  if (![from, to].every((end) => end.slice(11, 16) === "00:00")) return null;
  return { from: from.slice(0, 10), to: isoDate(Date.parse(to.slice(0, 10)) - DAY_MS) };
}

/** @param {{from: string, to: string}} range */
export function rangeInWords(range) {
  const days = wholeDays(range);
  const dated = (/** @type {string} */ end) => day(end, { year: "numeric" });
  const hasOneOffset = offsetOf(range.from) === offsetOf(range.to);
  const timed = (/** @type {string} */ end) =>
    `${dated(end)} ${end.slice(11, 16)}${hasOneOffset ? "" : ` ${offsetOf(end)}`}`;
  if (!days) return `${timed(range.from)} – ${timed(range.to)}`;
  return days.from === days.to ? dated(days.from) : `${dated(days.from)} – ${dated(days.to)}`;
}
