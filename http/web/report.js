// The advertiser's page. All its figures are loaded together, and then shown together.

import { ApiError, curlCommand, serverNow, urlOf } from "./api.js";
import { isWhole, loadBreakdown, rowsOnPage } from "./breakdown.js";
import { loadBudgets, showBudgets } from "./budgets.js";
import { rememberRange, showControls } from "./controls.js";
import { byId, fill } from "./dom.js";
import { MIXED } from "./figure.js";
import { loadFilterNames, showFilters } from "./filters.js";
import { endOfMinute, isoInstant, rangeInWords } from "./format.js";
import { loadHeatmap, showHeatmap } from "./heatmap.js";
import { openingRange } from "./opening.js";
import { note, statusBadge, warningNote } from "./parts.js";
import { comparisonInWords, lagInWords, loadPrevious } from "./previous.js";
import { loadReasons, showReasons } from "./reasons.js";
import { loadSchema } from "./schema.js";
import { Scope } from "./scope.js";
import { loadSeries, showSeries } from "./series.js";
import { downloadTable, showTable } from "./table.js";
import { chartedMetric, showTiles } from "./tiles.js";
import { onlyReads } from "./token.js";
import { choice, filters, rangePart, settleRange } from "./view.js";

/**
 * @typedef {import("./live.js").Loaded} Loaded
 * @typedef {Awaited<ReturnType<typeof loadFigures>>} Figures
 *
 * @typedef {object} LoadOptions
 * @property {number} mostRows a table of up to so many rows is loaded whole
 * @property {number | null} pausedMs when the page was paused, or null if it is live
 */

/** Its advice stores nothing, since a made-up row would end up on an invoice. */
function showEmpty() {
  const row = `{"ad":7,"start":"${isoInstant(serverNow()).slice(0, 16)}Z","valid":1}`;
  const server = `--server ${new URL(".", location.href)}`;
  byId("trial-row").textContent = curlCommand(urlOf("totals", { check: "true" }), `-d '${row}' `);
  byId("trial-file").textContent = `clickroll load --check ${server} totals.csv`;
  byId("empty-advice").hidden = onlyReads();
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
 * @param {LoadOptions} options
 */
async function loadFigures(scope, { mostRows, pausedMs }) {
  if (pausedMs) scope.endMs = endOfMinute(pausedMs);
  scope.takeRangeFromView();
  if (pausedMs) await scope.endWithLastWholeMinute();
  const table = await loadBreakdown(scope, mostRows);
  const [series, previous, heatmap, reasons, budgets, currencies] = await Promise.all([
    loadSeries(scope, table),
    loadPrevious(scope),
    loadHeatmap(scope),
    loadReasons(scope),
    loadBudgets(scope),
    scope.currencies(),
    loadFilterNames(scope.signal),
  ]);
  return { scope, table, series, previous, heatmap, reasons, budgets, currencies };
}

/** @param {(string | null)[]} currencies */
function currencyOfTotals(currencies) {
  if (currencies.filter(Boolean).length > 1) return MIXED;
  return currencies.length === 1 ? currencies[0] : null;
}

/**
 * @param {Figures} figures
 * @returns {Map<string, string>} one message for each code
 */
function warningsOf({ scope, table, series, previous, currencies }) {
  const replies = [previous, series, table].flatMap((one) => (one instanceof ApiError ? [] : one));
  const all = replies.flatMap(({ warnings = [] }) => warnings);
  const messages = new Map(all.map(({ code, message }) => [code, message]));
  if (messages.has("coarse_run")) {
    const effect = "Some history is left out, so the tiles and the chart may be low, and differ";
    messages.set("coarse_run", `${effect}: ${messages.get("coarse_run")}`);
  }
  if (currencyOfTotals(currencies) === MIXED) {
    const listed = currencies.filter(Boolean).sort().join(", ");
    const cause = `These accounts have different currencies (${listed})`;
    messages.set("currencies", `${cause}, so their amounts aren't added up. Choose one account.`);
  }
  const lag = lagInWords(table, scope.endMs);
  if (lag) messages.set("lag", lag);
  return messages;
}

/** @param {Figures} figures */
function showSummary({ table, previous }) {
  fill(byId("summary"), [
    note(`${rangeInWords(table)}, ${table.tz}`),
    statusBadge(table.status === "final", table.runs.length > 0),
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
  const currency = currencyOfTotals(currencies);
  byId("empty").hidden = true;
  byId("report").hidden = byId("figures").hidden = false;
  rememberRange(table);
  showFilters();
  showSummary(figures);
  fill(byId("warnings"), [...warnings.values()].map(warningNote));
  showTiles(table.totals, figures.previous, currency);
  showSeries(figures.series, metric, currency);
  showTable(table, scope, currency, download);
  showHeatmap(figures.heatmap, scope.endMs, metric, currency, [...warnings.keys()]);
  showReasons(figures.reasons, table.totals);
  showBudgets(figures.budgets, scope);
}

/** The parts of the URL that decide what is loaded. Other choices only change how it is shown. */
function loadedParts() {
  return JSON.stringify([location.search, ...["by", "order", "budgets"].map(choice)]);
}

/**
 * @param {AbortSignal} signal
 * @param {LoadOptions} options
 * @returns {Promise<Loaded>}
 */
export async function loadReport(signal, options) {
  await loadSchema(signal);
  const scope = await Scope.load(signal);
  if (!(await settleView(scope))) return { asOf: null, show: showEmpty };
  const parts = loadedParts();
  const figures = await loadFigures(scope, options);
  const { table } = figures;
  return {
    asOf: table.asOf,
    show: (download) => show(figures, download),
    fitsView: () => parts === loadedParts() && rowsOnPage(table) !== null,
    missingRows: isWhole(table) ? 0 : table.matched,
    isRunning: Date.parse(table.to) > serverNow(),
    download: () => downloadTable(table, scope, currencyOfTotals(figures.currencies)),
  };
}
