// Writes the value of a metric, as a count, an amount of money or a percentage.

import { percent } from "./format.js";

/** @typedef {import("./schema.js").Metric} Metric */

/** Stands for the currency of a sum over several currencies, which means nothing. */
export const MIXED = "mixed";

/** @param {string | null} [currency] */
function usualDecimals(currency) {
  if (!currency || currency === MIXED) return 2;
  const format = new Intl.NumberFormat(undefined, { style: "currency", currency });
  return format.resolvedOptions().maximumFractionDigits ?? 2;
}

/**
 * How many decimals show a value well. A sum keeps all that it has, since it may be invoiced.
 * @param {Metric} metric
 * @param {import("./api.js").Sum | null} value
 * @param {string | null} [currency]
 */
export function decimalsFor({ unit, decimals }, value, currency) {
  if (decimals === null)
    return Number(value) ? Math.min(Math.max(2, 1 - Math.floor(Math.log10(Number(value)))), 8) : 2;
  const fewest = unit === "money" ? Math.min(decimals, usualDecimals(currency)) : 0;
  return Math.max(fewest, String(value).split(".")[1]?.length ?? 0);
}

/**
 * @param {Metric} metric
 * @param {string | null} [currency]
 */
export function isMeaningless(metric, currency) {
  return metric.hasMoney && currency === MIXED;
}

/**
 * @param {Metric} metric
 * @param {import("./api.js").Sum | null} value null for a ratio whose divisor is 0
 * @param {string | null} [currency]
 */
export function figure(metric, value, currency, decimals = decimalsFor(metric, value, currency)) {
  if (value === null || isMeaningless(metric, currency)) return "–";
  if (metric.unit === "percent") return percent(Number(value), 2);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const isMoney = metric.unit === "money" && currency;
  const options = isMoney ? { ...digits, style: "currency", currency } : digits;
  return new Intl.NumberFormat(undefined, /** @type {any} */ (options)).format(value);
}
