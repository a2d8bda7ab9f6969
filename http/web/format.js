// Numbers and times, for people.

const MOST_DECIMALS = 6;

/** @param {number | bigint} value */
export function count(value) {
  return value.toLocaleString();
}

/**
 * A sum of a measure, with every digit that it has. Money shows its cents even if they are zero.
 * @param {import("./api.js").Sum} sum
 * @param {import("./api.js").MeasureColumn} [column]
 */
export function amount(sum, column) {
  return new Intl.NumberFormat(undefined, {
    minimumFractionDigits: column?.money ? Math.min(column.decimals, 2) : 0,
    maximumFractionDigits: MOST_DECIMALS,
  }).format(sum);
}

/** @param {number} fraction */
export function percent(fraction) {
  return fraction.toLocaleString(undefined, { style: "percent", maximumFractionDigits: 2 });
}

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return `${(value / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/**
 * The server writes an instant in the zone that was asked for, so this only trims it.
 * @param {string} instant or a date
 */
export function time(instant) {
  return instant.slice(0, 16).replace("T", " ");
}

/** @param {string} instant */
export function timeInZone(instant) {
  return `${time(instant)} UTC${instant.slice(19).replace("Z", "")}`;
}

/** @param {string} name of a field */
export function title(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** @param {string} instant */
export function dayAndTime(instant) {
  const day = new Date(instant.slice(0, 10)).toLocaleDateString(undefined, {
    month: "short",
    day: "numeric",
    timeZone: "UTC",
  });
  return `${day} ${instant.slice(11, 16)}`;
}
