// Each campaign's budgets, and whether it is spending them faster than the day passes.

import { ApiError, get, orFailure, serverNow } from "./api.js";
import { byId, fill, make, withVariable } from "./dom.js";
import { figure } from "./figure.js";
import { nameOf } from "./names.js";
import { badge, failureNote, heading, note, Pages, table, warningNote } from "./parts.js";
import { schema } from "./schema.js";
import { escapeValue } from "./view.js";

/**
 * @typedef {import("./api.js").Row} Row
 * @typedef {import("./scope.js").Scope} Scope
 * @typedef {{budget: number, spent: number, remaining: number}} Budget
 * @typedef {{shown: Row[], total: number, warnings: import("./api.js").Warning[]}} Budgets
 */

const pages = new Pages("budgets", 5);

/** The most urgent first. */
const STATES = ["stop", "slow", "serve"];
/** The server calls a campaign too fast if it is this far ahead of the day. */
const PACE_MARGIN = 0.1;

/** @param {Budget | null} budget */
function shareSpent(budget) {
  if (!budget) return 0;
  return Number(budget.budget) ? Number(budget.spent) / Number(budget.budget) : 1;
}

/** @param {Row} row */
function urgency({ state, daily, total }) {
  const share = Math.min(1, Math.max(shareSpent(daily), shareSpent(total)));
  return share - 2 * STATES.indexOf(state);
}

/**
 * @param {Row} row
 * @param {AbortSignal} signal
 */
async function withName(row, signal) {
  const name = await nameOf("campaign", row.campaign, escapeValue(row.account), signal);
  return { ...row, name: name ?? row.campaign };
}

/**
 * @param {string[][]} filters
 * @param {AbortSignal} signal
 * @returns {Promise<Budgets>}
 */
async function askForBudgets(filters, signal) {
  /** @type {{budgets: Row[], warnings?: import("./api.js").Warning[]}} */
  const { budgets, warnings = [] } = await get("budgets", [...filters, ["ids", "string"]], signal);
  budgets.sort((a, b) => urgency(b) - urgency(a));
  const shown = await Promise.all(pages.slice(budgets).map((row) => withName(row, signal)));
  return { shown, total: budgets.length, warnings };
}

/**
 * @param {Scope} scope
 * @returns {Promise<Budgets | ApiError | null>} null if budgets don't apply, as to an ad alone
 */
export async function loadBudgets({ filters, signal }) {
  const has = (/** @type {string} */ field) => filters.some(([name]) => name === field);
  if (!schema.spend || (has("ad") && !has("campaign"))) return null;
  const owners = filters.filter(([name]) => /^(account|campaign)!?$/.test(name));
  return orFailure(askForBudgets(owners, signal));
}

/** @param {string} timeZone */
function shareOfDayPassed(timeZone) {
  const clock = new Date(serverNow()).toLocaleTimeString("en-GB", { timeZone });
  const [hours, minutes] = clock.split(":").map(Number);
  return (hours + minutes / 60) / 24;
}

/**
 * @param {Budget | null} budget
 * @param {string | null} currency
 * @param {number} [pace] the share that even spending would have reached
 */
function meter(budget, currency, pace) {
  if (!budget || !schema.spend) return make("span", { className: "muted" }, "None");
  const metric = schema.spend;
  const [spent, all] = [budget.spent, budget.budget].map((sum) => figure(metric, sum, currency));
  const bar = make("div", { className: pace === undefined ? "meter" : "meter paced" });
  withVariable(withVariable(bar, "share", Math.min(1, shareSpent(budget))), "pace", pace ?? 0);
  return make("div", {}, `${spent} of ${all}`, bar);
}

/**
 * @param {Row} row
 * @param {number} [pace]
 */
function paceBadge({ state, daily }, pace) {
  if (state === "stop") return badge("Spent", "bad");
  if (state === "slow") return badge("Spending too fast", "caution");
  if (!daily || pace === undefined) return badge("Within budget");
  return shareSpent(daily) < pace - PACE_MARGIN
    ? badge("Spending slowly")
    : badge("On pace", "good");
}

/**
 * @param {Row} row
 * @param {Scope} scope
 */
function cells(row, scope) {
  const { account, name, daily, total } = row;
  const [profile, currency] = [scope.accounts.get(account), scope.currencyOf(account)];
  const owner = scope.accounts.size > 1 ? note(profile?.name ?? account) : "";
  const pace = profile && shareOfDayPassed(profile.tz ?? "UTC");
  return [
    make("div", {}, name, owner),
    paceBadge(row, pace),
    meter(daily, currency, pace),
    meter(total, currency),
  ];
}

/**
 * @param {Budgets | ApiError | null} reply
 * @param {Scope} scope
 */
export function showBudgets(reply, scope) {
  const card = byId("budgets");
  card.hidden = !reply || (!(reply instanceof ApiError) && !reply.total);
  if (!reply) return fill(card, []);
  const top = heading("Budgets", note("As they stand now. The mark is how much of today is over."));
  if (reply instanceof ApiError) return fill(card, [top, failureNote(reply)]);
  const rows = reply.shown.map((row) => cells(row, scope));
  fill(card, [
    top,
    table("Budgets", [["Campaign", "prose"], ["Pace"], ["Today"], ["In all"]], rows),
    pages.buttons(reply.total),
    ...reply.warnings.map(({ message }) => warningNote(message)),
  ]);
}
