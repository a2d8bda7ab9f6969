// What the server stores: its dimensions, and its metrics, which are the measures and the ratios.

import { getSeldom } from "./api.js";
import { percent, title } from "./format.js";

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} label
 * @property {"plain" | "money" | "percent"} unit
 * @property {boolean} hasMoney it is money, or a ratio that has money in it
 * @property {number | null} decimals null for a ratio
 * @property {1 | 0 | -1} better whether more is better or worse, or neither
 *
 * @typedef {{name: string, decimals: number, money: boolean | null}} Measure
 * @typedef {{name: string, factor: number, dividend: string, divisor: string}} Ratio
 */

export const IDS = ["account", "campaign", "ad"];

/** Stands for the currency of a sum over several currencies, which means nothing. */
export const MIXED = "mixed";

/** The reasons of the server's own rules. */
const REASONS = new Map([
  ["bot", "A known bot"],
  ["data_centre", "From a data centre"],
  ["too_fast", "Too soon after the ad was shown"],
  ["expired", "On a link that had expired"],
  ["rate", "Too many from one viewer"],
  ["review", "Found in a review"],
  ["sender", "Marked by the sender"],
]);

export const schema = {
  /** @type {string[]} */
  dimensions: [],
  /** @type {Metric[]} */
  metrics: [],
  /** @type {Metric | undefined} what budgets are spent in */
  spend: undefined,
  /** @type {string | undefined} the dimension that says why a click is invalid */
  reason: undefined,
};

/**
 * @param {Measure} measure
 * @returns {Metric}
 */
function measureMetric({ name, decimals, money }) {
  const label = { valid: "Valid clicks", invalid: "Invalid clicks" }[name] ?? title(name);
  const better = name === "invalid" ? -1 : money ? 0 : 1;
  return {
    name,
    label,
    unit: money ? "money" : "plain",
    hasMoney: Boolean(money),
    decimals,
    better,
  };
}

/**
 * @param {Ratio} ratio
 * @param {Measure[]} measures
 * @returns {Metric}
 */
function ratioMetric({ name, factor, dividend, divisor }, measures) {
  const isMoney = (/** @type {string} */ part) => measures.some((m) => m.name === part && m.money);
  const isPrice = isMoney(dividend) && !isMoney(divisor);
  const isShare = factor === 1 && /^(ctr|cvr|vtr)$|rate|share/.test(name);
  return {
    name,
    label: /^([cv][tvp][a-z]|ecp[a-z]|roas|rpm)$/.test(name) ? name.toUpperCase() : title(name),
    unit: isPrice ? "money" : isShare ? "percent" : "plain",
    hasMoney: isMoney(dividend) || isMoney(divisor),
    decimals: null,
    better: isPrice ? 0 : dividend === "invalid" ? -1 : 1,
  };
}

/** @param {AbortSignal} signal */
export async function loadSchema(signal) {
  const reply = await getSeldom("schema", {}, signal);
  const { measures } = reply.columns;
  schema.dimensions = reply.dimensions;
  schema.metrics = [
    ...measures.map(measureMetric),
    ...reply.ratios.map((/** @type {Ratio} */ ratio) => ratioMetric(ratio, measures)),
  ];
  schema.spend = schema.metrics.find(({ name }) => name === reply.budgets?.measure);
  // A stream job may write reasons that the server's own config doesn't know of.
  schema.reason = reply.reasons?.dimension ?? schema.dimensions.find((name) => name === "reason");
}

/**
 * How to spell one of the API's own parameters. A dimension of the same name takes that name over.
 * @param {string} name
 */
export function ownParameter(name) {
  return schema.dimensions.includes(name) ? `query.${name}` : name;
}

/**
 * The same for a group, or a field of a reply, whose name a measure can also take.
 * @param {string} name
 */
export function ownField(name) {
  return schema.metrics.some((metric) => metric.name === name)
    ? `query.${name}`
    : ownParameter(name);
}

/**
 * What a dimension's value is called.
 * @param {string} dimension
 * @param {string | null} value
 */
export function valueName(dimension, value) {
  return (dimension === schema.reason && REASONS.get(value ?? "")) || value;
}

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
