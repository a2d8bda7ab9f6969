// The advertiser's page. All its figures are loaded together, and then shown together.

import { ApiError, curlCommand, getToken, serverNow, urlOf } from "./api.js";
import { isWhole, loadBreakdown, rowsOnPage } from "./breakdown.js";
import { loadBudgets, showBudgets } from "./budgets.js";
import { rememberRange, showControls } from "./controls.js";
import { byId, fill } from "./dom.js";
import { loadFilterNames, showFilters } from "./filters.js";
import { isoInstant, rangeInWords } from "./format.js";
import { loadHeatmap, showHeatmap } from "./heatmap.js";
import { openingRange } from "./opening.js";
import { badge, note, warningNote } from "./parts.js";
import { loadReasons, showReasons } from "./reasons.js";
import { loadSchema, schema } from "./schema.js";
import { Scope } from "./scope.js";
import { loadSeries, showSeries } from "./series.js";
import { downloadTable, showTable } from "./table.js";
import { chartedMetric, comparisonInWords, loadPrevious, showTiles } from "./tiles.js";
import { choice, filters, rangePart, settleRange } from "./view.js";

/**
 * @typedef {import("./live.js").Loaded} Loaded
 * @typedef {Awaited<ReturnType<typeof loadFigures>>} Figures
 */

/** Its advice stores nothing, since a made-up row would end up on an invoice. */
function showEmpty() {
  const row = `{"ad":7,"start":"${isoInstant(serverNow()).slice(0, 16)}Z","valid":1}`;
  const server = `--server ${new URL(".", location.href)}`;
  byId("trial-row").textContent = curlCommand(urlOf("totals", { check: "true" }), `-d '${row}' `);
  byId("trial-file").textContent = `clickroll load --check ${server} totals.csv`;
  byId("empty-token").hidden = !getToken();
  byId("empty").hidden = false;
  byId("report").hidden = true;
}

/**
 * Makes the URL name a range.
 * @param {Scope} scope
 * @returns {Promise<boolean>} false if the server has no clicks to show
 */
async function settleView(scope) {
  // The API's last=7d has the seven days and today as well.
  const days = rangePart("to") ? null : /^(\d+)d$/.exec(rangePart("last"));
  if (days) settleRange({ last: "", period: `last_${days[1]}_days` });
  else if (["from", "to", "last", "period"].some(rangePart)) return true;
  else {
    const range = await openingRange(scope);
    if (scope.signal.aborted || (!range && !filters().length)) return false;
    settleRange(range ?? { last: "24h" });
  }
  showControls();
  return true;
}

/**
 * @param {Scope} scope
 * @param {number} mostRows
 */
async function loadFigures(scope, mostRows) {
  scope.takeRangeFromView();
  const table = await loadBreakdown(scope, mostRows);
  const hasMoney = schema.metrics.some(({ unit }) => unit === "money");
  const [series, previous, heatmap, reasons, budgets, names, currencies] = await Promise.all([
    loadSeries(scope, table),
    loadPrevious(scope),
    loadHeatmap(scope),
    loadReasons(scope),
    loadBudgets(scope),
    loadFilterNames(scope.signal),
    hasMoney ? scope.currencies() : [],
  ]);
  return { scope, table, series, previous, heatmap, reasons, budgets, names, currencies };
}

/** @param {Figures} figures */
function warningsOf({ table, series, previous, currencies }) {
  const replies = [table, series, previous].flatMap((one) => (one instanceof ApiError ? [] : one));
  const messages = replies.flatMap(({ warnings = [] }) => warnings.map(({ message }) => message));
  if (currencies.length > 1) {
    const listed = currencies.map((currency) => currency ?? "none").sort();
    const cause = `These accounts have different currencies (${listed.join(", ")})`;
    messages.push(`${cause}, and a total adds their amounts as they stand. Choose one account.`);
  }
  return [...new Set(messages)];
}

/** @param {Figures} figures */
function showSummary({ table, series, previous }) {
  const hasFinal =
    !(series instanceof ApiError) && series.series.some(({ status }) => status === "final");
  fill(byId("summary"), [
    note(`${rangeInWords(table)}, ${table.tz}`),
    table.status === "final"
      ? badge("Final", "good")
      : badge(hasFinal ? "Partly final" : "Provisional"),
    note(comparisonInWords(previous)),
  ]);
}

/**
 * @param {Figures} figures
 * @param {() => void} download
 */
function show(figures, download) {
  const { scope, table, currencies } = figures;
  const [metric, warnings] = [chartedMetric(), warningsOf(figures)];
  const currency = currencies.length === 1 ? currencies[0] : null;
  byId("empty").hidden = true;
  byId("report").hidden = byId("figures").hidden = false;
  rememberRange(table);
  showFilters(figures.names);
  showSummary(figures);
  fill(byId("warnings"), warnings.map(warningNote));
  showTiles(table.totals, figures.previous, currency);
  showSeries(figures.series, metric, currency);
  showTable(table, scope, currency, download);
  showHeatmap(figures.heatmap, metric, currency, warnings);
  showReasons(figures.reasons, table.totals);
  showBudgets(figures.budgets, scope);
}

/** The parts of the URL that decide what is loaded. Other choices only change how it is shown. */
function loadedParts() {
  return JSON.stringify([location.search, ...["by", "order", "budgets"].map(choice)]);
}

/**
 * @param {AbortSignal} signal
 * @param {number} mostRows a table of up to so many rows is loaded whole
 * @returns {Promise<Loaded>}
 */
export async function loadReport(signal, mostRows) {
  await loadSchema(signal);
  const scope = await Scope.load(signal);
  if (!(await settleView(scope))) return { asOf: null, show: showEmpty };
  const parts = loadedParts();
  const figures = await loadFigures(scope, mostRows);
  const { table } = figures;
  return {
    asOf: table.asOf,
    show: (download) => show(figures, download),
    fitsView: () => parts === loadedParts() && rowsOnPage(table) !== null,
    missingRows: isWhole(table) ? 0 : table.matched,
    download: () => downloadTable(table),
  };
}
