// What all the queries of one report share: its filters, its time zone and its range.

import { ApiError, get, getSeldom, orFailure, serverNow } from "./api.js";
import { endOfMinute, isoInstant, MINUTE_MS } from "./format.js";
import { ownParameter, ownParameters, schema } from "./schema.js";
import { filters, rangePart, rangeParts, valuesOf } from "./view.js";

/**
 * @typedef {import("./api.js").Clicks} Clicks
 * @typedef {{account: string, name: string | null, tz: string | null, currency: string | null}} Account
 */

const MOST_ACCOUNTS = 10_000;

/**
 * @template T
 * @param {T[]} values
 * @returns {T | null} null unless they are all the same
 */
function shared(values) {
  return new Set(values).size === 1 ? values[0] : null;
}

/**
 * @param {string} kind
 * @param {string[]} fields whose filters apply
 * @param {number} n
 * @param {AbortSignal} signal
 * @returns {Promise<any[]>}
 */
async function listProfiles(kind, fields, n, signal) {
  const only = filters().filter(([name]) => fields.includes(name));
  const query = [...only, ...Object.entries({ kind, n: String(n), ids: "string" })];
  return (await getSeldom("profiles", query, signal)).profiles;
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
    /** The period as it was chosen, and the instant up to which the report shows it. */
    this.period = { from: "", to: "" };
    this.endMs = endOfMinute(serverNow());
  }

  /** @param {AbortSignal} signal */
  static async load(signal) {
    const [accounts, campaigns] = await Promise.all([
      listProfiles("account", ["account"], MOST_ACCOUNTS, signal),
      listProfiles("campaign", ["account"], 1, signal),
    ]);
    const scope = new Scope(accounts, campaigns.length > 0, signal);
    if (!rangePart("tz") && accounts.length > 1)
      scope.zone = (await scope.ownersZone()) ?? scope.zone;
    return scope;
  }

  /** The zone of the account that the filters' one ad, or their campaigns, belong to. */
  async ownersZone() {
    const picked = new Map(/** @type {[string, string][]} */ (this.filters));
    const [ad, ...otherAds] = valuesOf(picked.get("ad") ?? "");
    if (ad && !otherAds.length) {
      const path = `ads/${encodeURIComponent(ad)}/counts`;
      const reply = await orFailure(getSeldom(path, ownParameters({ tz: "account" }), this.signal));
      return reply instanceof ApiError ? null : reply.tz;
    }
    if (!picked.has("campaign")) return null;
    const owned = await listProfiles(
      "campaign",
      ["account", "campaign"],
      MOST_ACCOUNTS,
      this.signal,
    );
    return shared(owned.map(({ account }) => this.accounts.get(account)?.tz ?? null));
  }

  /** The API ends `last` before the present minute. This includes it, so a click shows at once. */
  takeRangeFromView() {
    const others = ["granularity", "tz"].map(ownParameter);
    this.range = rangeParts().filter(([name]) => !others.includes(name));
    if (rangePart("last") && !rangePart("to")) this.range.push(["to", isoInstant(this.endMs)]);
  }

  /**
   * The queries that follow the first use its range, even if a minute or a day ends between them.
   * @param {{from: string, to: string}} range
   */
  fixRange({ from, to }) {
    this.range = Object.entries({ from, to });
    if (!this.period.from) this.period = { from, to };
  }

  /** Leaves out the minute that is still filling, so that the same query gives the same figures. */
  async endWithLastWholeMinute() {
    this.fixRange(await this.ask({}));
    const [{ from, to }, end] = [this.period, this.endMs - MINUTE_MS];
    if (end <= Date.parse(from) || end >= Date.parse(to)) return;
    this.endMs = end;
    this.fixRange({ from, to: isoInstant(end) });
  }

  /**
   * @param {Record<string, string>} parameters
   * @param {Record<string, string>} [range] in place of the report's
   */
  query(parameters, range) {
    return [
      ...this.filters,
      ...(range ? Object.entries(range) : this.range),
      ...ownParameters({ tz: this.zone, granularity: "total", ...parameters }),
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
    const money = schema.metrics.filter(({ unit }) => unit === "money");
    const all = new Set([...this.accounts.values()].map(({ currency }) => currency));
    if (!money.length || all.size <= 1) return money.length ? [...all] : [];
    const { series } = await this.ask({ groupBy: "account", ids: "string" });
    const spenders = series.filter((row) => money.some(({ name }) => Number(row[name])));
    return [...new Set(spenders.map((row) => this.currencyOf(row.account)))];
  }

  /** @param {string | null} account */
  currencyOf(account) {
    return this.accounts.get(account ?? "")?.currency ?? null;
  }
}
