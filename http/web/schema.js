// What the server stores: its dimensions, and its metrics, which are the measures and the ratios.

import { getSeldom } from "./api.js";
import { title } from "./format.js";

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

/**
 * @param {Record<string, string>} parameters the API's own
 * @returns {[string, string][]} them, spelled as ownParameter says
 */
export function ownParameters(parameters) {
  return Object.entries(parameters).map(([name, value]) => [ownParameter(name), value]);
}
