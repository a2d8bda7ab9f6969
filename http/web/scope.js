// What all the queries of one report share: its filters, its time zone and its range.

import { get, getSeldom, serverNow } from "./api.js";
import { isoInstant, MINUTE_MS } from "./format.js";
import { ownParameter } from "./schema.js";
import { filters, rangePart, rangeParts } from "./view.js";

/**
 * @typedef {import("./api.js").Clicks} Clicks
 * @typedef {{account: string, name: string | null, tz: string | null, currency: string | null}} Account
 */

const MOST_ACCOUNTS = 10_000;

export function endOfThisMinute() {
  return (Math.floor(serverNow() / MINUTE_MS) + 1) * MINUTE_MS;
}

/**
 * @template T
 * @param {T[]} values
 * @returns {T | null} null unless they are all the same
 */
function shared(values) {
  return new Set(values).size === 1 ? values[0] : null;
}

export class Scope {
  /**
   * @param {Account[]} accounts those that the token and the filters leave
   * @param {boolean} hasCampaigns
   * @param {AbortSignal} signal
   */
  constructor(accounts, hasCampaigns, signal) {
    this.accounts = new Map(accounts.map((account) => [account.account, account]));
    this.hasCampaigns = hasCampaigns;
    this.signal = signal;
    this.filters = filters();
    this.zone = rangePart("tz") || shared(accounts.map(({ tz }) => tz)) || "UTC";
    /** @type {string[][]} */
    this.range = [];
  }

  /** @param {AbortSignal} signal */
  static async load(signal) {
    const only = filters().filter(([name]) => name === "account");
    const list = (/** @type {string} */ kind, /** @type {number} */ n) =>
      getSeldom("profiles", [...only, ["kind", kind], ["n", `${n}`], ["ids", "string"]], signal);
    const [accounts, campaigns] = await Promise.all([
      list("account", MOST_ACCOUNTS),
      list("campaign", 1),
    ]);
    return new Scope(accounts.profiles, campaigns.profiles.length > 0, signal);
  }

  /** The API's `last` ends where this minute starts, and a click should show at once. */
  takeRangeFromView() {
    const others = ["granularity", "tz"].map(ownParameter);
    this.range = rangeParts().filter(([name]) => !others.includes(name));
    if (rangePart("last") && !rangePart("to"))
      this.range.push(["to", isoInstant(endOfThisMinute())]);
  }

  /**
   * The queries that follow the first use its range, even if a minute or a day ends between them.
   * @param {{from: string, to: string}} range
   */
  fixRange({ from, to }) {
    this.range = Object.entries({ from, to });
  }

  /**
   * @param {Record<string, string>} parameters
   * @param {Record<string, string>} [range] in place of the report's
   */
  query(parameters, range) {
    const own = Object.entries({ tz: this.zone, granularity: "total", ...parameters });
    return [
      ...this.filters,
      ...(range ? Object.entries(range) : this.range),
      ...own.map(([name, value]) => [ownParameter(name), value]),
    ];
  }

  /**
   * @param {Record<string, string>} parameters
   * @param {Record<string, string>} [range]
   * @returns {Promise<Clicks>}
   */
  ask(parameters, range) {
    return get("clicks", this.query(parameters, range), this.signal);
  }

  /** The currencies that the report's amounts are in, with null for an account that has none. */
  async currencies() {
    const all = new Set([...this.accounts.values()].map(({ currency }) => currency));
    if (all.size <= 1) return [...all];
    const { series } = await this.ask({ groupBy: "account", ids: "string" });
    return [...new Set(series.map((row) => this.currencyOf(row.account)))];
  }

  /** @param {string | null} account */
  currencyOf(account) {
    return this.accounts.get(account ?? "")?.currency ?? null;
  }
}
