// Loads the rows of the report's table. The same reply gives the tiles, so the two always agree.

import { ApiError, serverNow, statusOf } from "./api.js";
import { count } from "./format.js";
import { Pages } from "./parts.js";
import { IDS, ownField, schema, valueName } from "./schema.js";
import { choice } from "./view.js";

/**
 * @typedef {import("./api.js").Clicks} Clicks
 * @typedef {import("./api.js").Row} Row
 * @typedef {import("./scope.js").Scope} Scope
 *
 * @typedef {object} Layout
 * @property {string} by what a row stands for
 * @property {string[]} groups `by`, after the ids that it belongs to
 * @property {string} order a metric or a group, with a - before it if it descends
 *
 * @typedef {object} Held
 * @property {number} offset of the first row in `series`
 * @property {string[][]} query that gives all the rows
 * @property {number} loadedMs
 *
 * @typedef {Clicks & Layout & Held} Breakdown
 */

export const rowPages = new Pages("rows", 10);

/** Rows are loaded in blocks of many pages. Most tables fit in one, and are then held whole. */
const BLOCK_ROWS = 500;

/**
 * Unless the reader has chosen, it is the next level below what the filters have picked.
 * @param {Scope} scope
 */
function chooseBy({ filters, hasCampaigns }) {
  if ([...IDS, ...schema.dimensions].includes(choice("by"))) return choice("by");
  const isFree = (/** @type {string} */ field) => !filters.some(([name]) => name === field);
  if (!isFree("ad")) return schema.dimensions.find(isFree) ?? "ad";
  return isFree("campaign") && hasCampaigns ? "campaign" : "ad";
}

/**
 * @param {Scope} scope
 * @returns {Layout}
 */
function chooseLayout(scope) {
  const by = chooseBy(scope);
  const groups = IDS.includes(by) ? IDS.slice(0, IDS.indexOf(by) + 1) : [by];
  const columns = [...groups, ...schema.metrics.map(({ name }) => name)];
  const isKnown = columns.includes(choice("order").replace(/^-/, ""));
  return { by, groups, order: isKnown ? choice("order") : "-valid" };
}

/**
 * What a row is called in one of its groups.
 * @param {Row} row
 * @param {string} group
 * @returns {string | null}
 */
export function nameIn(row, group) {
  return (
    (IDS.includes(group) ? row[ownField(`${group}_name`)] : null) ?? valueName(group, row[group])
  );
}

/**
 * The server orders by id, and so the page must order by name.
 * @param {Row[]} rows
 * @param {string} order
 */
function sortByName(rows, order) {
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const [group, sign] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
  rows.sort((a, b) => sign * compare(nameIn(a, group) ?? "", nameIn(b, group) ?? ""));
}

/**
 * Asks for all the rows at once, or in as few parts as the server's limits allow.
 * @param {Scope} scope
 * @param {Record<string, string>} parameters
 * @param {number} size of a part
 * @returns {Promise<Clicks>}
 */
async function askForAll(scope, parameters, size) {
  const part = (/** @type {number} */ offset) =>
    scope.ask({ ...parameters, limit: String(size), offset: String(offset) });
  const first = await part(0).catch((failure) => {
    if (statusOf(failure) !== 422 || size <= BLOCK_ROWS) throw failure;
  });
  if (!first) return askForAll(scope, parameters, Math.ceil(size / 2));
  while (first.series.length < first.matched) {
    const { series, totals } = await part(first.series.length);
    if (!series.length || JSON.stringify(totals) !== JSON.stringify(first.totals)) {
      const cause = `The figures changed while their ${count(first.matched)} rows were read`;
      throw new ApiError(409, `${cause}. Choose a period that has ended, or add a filter.`);
    }
    first.series = first.series.concat(series);
  }
  return first;
}

/**
 * @param {Scope} scope whose range this fixes
 * @param {number} mostRows a table of up to so many rows is loaded whole
 * @returns {Promise<Breakdown>}
 */
export async function loadBreakdown(scope, mostRows) {
  const layout = chooseLayout(scope);
  const { groups, order } = layout;
  const parameters = { groupBy: groups.join(), order, names: "true", ids: "string" };
  const blockAt = (/** @type {number} */ row) => row - (row % BLOCK_ROWS);
  const ask = (/** @type {number} */ offset) =>
    scope.ask({ ...parameters, limit: String(BLOCK_ROWS), offset: String(offset) });

  let offset = blockAt(rowPages.offset());
  let reply = await ask(offset);
  scope.fixRange(reply);
  const isByName = IDS.includes(order.replace(/^-/, ""));
  if (reply.series.length < reply.matched && (isByName || reply.matched <= mostRows)) {
    [reply, offset] = [await askForAll(scope, parameters, reply.matched + BLOCK_ROWS), 0];
  } else if (offset && offset >= reply.matched) {
    offset = blockAt(rowPages.offset(reply.matched));
    reply = await ask(offset);
  }
  if (isByName) sortByName(reply.series, order);
  return { ...reply, ...layout, offset, query: scope.query(parameters), loadedMs: serverNow() };
}

/** @param {Breakdown} breakdown */
export function isWhole({ series, matched }) {
  return series.length === matched;
}

/**
 * The rows of the page that the URL names, or null if they aren't held.
 * @param {Breakdown} breakdown
 */
export function rowsOnPage({ series, matched, offset }) {
  const first = rowPages.offset(matched) - offset;
  const isHeld = first >= 0 && (first < series.length || !matched);
  return isHeld ? series.slice(first, first + rowPages.size) : null;
}
