// The report's table: a row for each campaign, ad or value of a dimension, and their totals.

import { nameIn, rowPages, rowsOnPage } from "./breakdown.js";
import { byId, fill, make } from "./dom.js";
import { downloadCsv, exportButtons } from "./exports.js";
import { decimalsFor, figure, MIXED } from "./figure.js";
import { title } from "./format.js";
import { note, scroller } from "./parts.js";
import { singleTap } from "./pointer.js";
import { IDS, ownField, schema } from "./schema.js";
import { changeChoices, leaveOut, showOnly } from "./view.js";

/**
 * @typedef {import("./api.js").Row} Row
 * @typedef {import("./breakdown.js").Breakdown} Breakdown
 * @typedef {import("./scope.js").Scope} Scope
 */

/** @param {Breakdown} breakdown */
function tabs({ by }) {
  const buttons = [...IDS, ...schema.dimensions].map((field) => {
    const onclick = () => changeChoices({ by: field, rows: "" });
    const properties = { ariaLabel: `By ${field}`, ariaPressed: String(field === by), onclick };
    return make("button", properties, title(field));
  });
  return make("div", { className: "tabs", role: "group", ariaLabel: "Break down" }, ...buttons);
}

/**
 * A first click sorts names from A, and figures from the largest.
 * @param {Breakdown} breakdown
 * @param {string} name
 * @param {string} label
 * @param {boolean} isMetric
 */
function header({ by, order }, name, label, isMetric) {
  const [first, second] = isMetric ? [`-${name}`, name] : [name, `-${name}`];
  const onclick = () => changeChoices({ order: order === first ? second : first, rows: "" });
  const ariaSort = { [name]: "ascending", [`-${name}`]: "descending" }[order] ?? null;
  return make(
    "th",
    { scope: "col", className: isMetric ? "number" : name === by ? "" : "owner", ariaSort },
    make("button", { ariaLabel: `Sort by ${label}`, onclick }, label),
  );
}

/**
 * @param {Row} row
 * @param {string} group
 */
function label(row, group) {
  const unset = group === schema.reason ? "No reason" : "Unknown";
  return nameIn(row, group) ?? (IDS.includes(group) ? `No ${group}` : unset);
}

/**
 * @param {Row} row
 * @param {string} by
 * @param {string[]} owners which a narrow screen shows here, in place of their columns
 */
function firstCell(row, by, owners) {
  const [name, value] = [label(row, by), row[by]];
  const words = `Leave out ${by} ${name}`;
  // A campaign's id may repeat in other accounts, and a filter would leave theirs out too.
  const hidden = by === "campaign" && owners.includes("account");
  const exclude = { className: "exclude", title: words, ariaLabel: words, hidden };
  return make(
    "th",
    { scope: "row" },
    make(
      "div",
      { className: "named" },
      make("button", { title: name, ariaLabel: `Show only ${by} ${name}` }, name),
      make("span", { className: "muted" }, IDS.includes(by) && value !== name ? (value ?? "") : ""),
      make("button", { ...exclude, onclick: singleTap(() => leaveOut(by, value)) }, "≠"),
    ),
    make("p", { className: "owners" }, owners.map((group) => label(row, group)).join(", ")),
  );
}

/**
 * The groups that get a column. An owner that every row has needs none.
 * @param {Breakdown} breakdown
 * @param {Scope} scope
 */
function ownerColumns({ by, groups }, { accounts, filters, hasCampaigns }) {
  const isPicked = (/** @type {string} */ group) =>
    filters.some(([name, list]) => name === group && !list.includes(","));
  const varies = { account: accounts.size > 1, campaign: hasCampaigns && !isPicked("campaign") };
  return groups.filter((group) => group !== by && /** @type {any} */ (varies)[group]).reverse();
}

/**
 * @param {Row} row
 * @param {Scope} scope
 * @param {string | null} currency of the totals
 */
function currencyOfRow(row, scope, currency) {
  return "account" in row ? scope.currencyOf(row.account) : currency;
}

/**
 * @param {Breakdown} breakdown
 * @param {Scope} scope
 * @param {string | null} currency of the totals
 */
function grid(breakdown, scope, currency) {
  const { by, totals } = breakdown;
  const [rows, owners] = [rowsOnPage(breakdown) ?? [], ownerColumns(breakdown, scope)];
  // A column's sums line up at the point, if they are of one currency.
  const decimals = schema.metrics.map((metric) =>
    metric.decimals === null || currency === MIXED
      ? undefined
      : Math.max(
          ...[totals, ...rows].map((row) => decimalsFor(metric, row[metric.name], currency)),
        ),
  );
  const figures = (/** @type {Row} */ row) =>
    schema.metrics.map((metric, i) => {
      const text = figure(
        metric,
        row[metric.name],
        currencyOfRow(row, scope, currency),
        decimals[i],
      );
      return make("td", { className: "number" }, text);
    });
  const line = (/** @type {Row} */ row) => {
    const picked = [...owners, by].map((group) => [group, row[group]]);
    return make(
      "tr",
      { onclick: singleTap(() => showOnly(Object.fromEntries(picked))) },
      firstCell(row, by, owners),
      ...owners.map((group) => make("td", { className: "owner" }, label(row, group))),
      ...figures(row),
    );
  };
  const headers = [
    ...[by, ...owners].map((group) => header(breakdown, group, title(group), false)),
    ...schema.metrics.map((metric) => header(breakdown, metric.name, metric.label, true)),
  ];
  const total = [
    make("th", { scope: "row" }, "Total"),
    ...owners.map(() => make("td", { className: "owner" })),
  ];
  return scroller(
    "The table",
    make("thead", {}, make("tr", {}, ...headers)),
    make("tbody", {}, ...rows.map(line)),
    make("tfoot", {}, make("tr", {}, ...total, ...figures(totals))),
  );
}

/**
 * @param {Breakdown} breakdown with all its rows
 * @param {Scope} scope
 * @param {string | null} currency of the totals
 */
export function downloadTable(breakdown, scope, currency) {
  const { by, groups, series } = breakdown;
  const fields = groups.flatMap((group) =>
    IDS.includes(group) ? [group, ownField(`${group}_name`)] : [group],
  );
  fields.push(...schema.metrics.map(({ name }) => name));
  downloadCsv(by, breakdown, fields, series, (row) => currencyOfRow(row, scope, currency));
}

/**
 * @param {Breakdown} breakdown
 * @param {Scope} scope
 * @param {string | null} currency
 * @param {() => void} download
 */
export function showTable(breakdown, scope, currency, download) {
  const top = [tabs(breakdown), exportButtons("the table", breakdown, download)];
  fill(byId("table"), [
    make("div", { className: "heading" }, ...top),
    breakdown.matched ? grid(breakdown, scope, currency) : note("There is nothing in this period."),
    rowPages.buttons(breakdown.matched),
  ]);
}
