// Loads the page that the URL names, and keeps it fresh. Figures stay in sight only while they go
// with the controls above them.

import { messageOf, serverNow, statusOf } from "./api.js";
import { byId } from "./dom.js";
import { hideFailure, showFailure } from "./failure.js";
import { timeInZone } from "./format.js";
import { loadOperations } from "./operations.js";
import { notify } from "./parts.js";
import { pointerAtRest } from "./pointer.js";
import { loadReport } from "./report.js";
import { isOnOperations } from "./view.js";

/**
 * @typedef {object} Loaded all that one page needs
 * @property {string | null} asOf
 * @property {(download: () => void) => void} show
 * @property {() => boolean} [fitsView] whether it can also show what the URL names by now
 * @property {number} [missingRows] how many rows its table has, unless it holds them all
 * @property {boolean} [isRunning] its range includes a minute that is still filling
 * @property {() => void} [download] saves its table
 */

const REFRESH_MS = 3000;
const LONGEST_WAIT_MS = 30_000;
/** A paused page holds a table of up to so many rows, so that its CSV has the same figures. */
const MOST_PAUSED_ROWS = 100_000;

const live = /** @type {HTMLInputElement} */ (byId("live"));

/** @type {Loaded | null} what is on the screen, unless that no longer goes with the URL */
let shown = null;
/** @type {{controller: AbortController, isForCsv: boolean} | null} the load that is under way */
let pending = null;
/** @type {number | null} a paused page keeps to this instant, however it is sorted or filtered */
let pausedMs = null;
let timer = 0;
let failures = 0;

/** @param {boolean} isBusy */
function markBusy(isBusy) {
  byId("figures").ariaBusy = byId("operations").ariaBusy = String(isBusy);
  byId("loading").hidden = !isBusy;
}

export function hideFigures() {
  shown = null;
  byId("empty").hidden = byId("figures").hidden = byId("operations").hidden = true;
  byId("as-of").textContent = "";
}

/** @param {Loaded} loaded */
function show(loaded) {
  shown = null; // in case a card fails half way
  loaded.show(download);
  byId("as-of").textContent = loaded.asOf ? `As of ${timeInZone(loaded.asOf)}` : "";
  shown = loaded;
}

/**
 * @param {AbortSignal} signal
 * @param {boolean} isForCsv
 */
function loadPage(signal, isForCsv) {
  if (isOnOperations()) return loadOperations(signal);
  const mostRows = isForCsv ? Number.POSITIVE_INFINITY : live.checked ? 0 : MOST_PAUSED_ROWS;
  return loadReport(signal, { mostRows, pausedMs });
}

function cancel() {
  pending?.controller.abort();
  pending = null;
  clearTimeout(timer);
}

/**
 * A refresh that fails leaves the figures, which are only older than they could be.
 * @param {unknown} failure
 * @returns {number} how long to wait before the next try; 0 if only the reader can mend it
 */
function fail(failure) {
  if (!shown || statusOf(failure) === 401) hideFigures();
  showFailure(failure, shown !== null);
  if (pending?.isForCsv) notify(`There is no CSV. ${messageOf(failure)}`, 15);
  return [400, 401].includes(statusOf(failure)) ? 0 : REFRESH_MS * 2 ** failures++;
}

/** A slow server is asked less often, and so is one that fails. */
async function load(isForCsv = false) {
  cancel();
  pending = { controller: new AbortController(), isForCsv };
  const [{ signal }, began] = [pending.controller, performance.now()];
  let waitMs = 0;
  try {
    const loaded = await loadPage(signal, isForCsv);
    waitMs = Math.max(REFRESH_MS, 5 * (performance.now() - began));
    if (shown) await pointerAtRest();
    if (signal.aborted) return;
    show(loaded);
    hideFailure();
    failures = 0;
    if (isForCsv) loaded.download?.();
  } catch (failure) {
    if (signal.aborted) return;
    waitMs = fail(failure);
  }
  pending = null;
  markBusy(false);
  if (waitMs) timer = setTimeout(refresh, Math.min(waitMs, LONGEST_WAIT_MS));
}

/** Even a paused page tries again if it has nothing to show. */
function refresh() {
  if ((live.checked || !shown) && !document.hidden && !pending) load();
}

/** A table that isn't held whole is loaded and shown first, so that it matches its CSV. */
function download() {
  if (!shown?.missingRows) return shown?.download?.();
  notify("Reading every row for the CSV…");
  load(true);
}

/** Pausing loads once more, unless the figures on the screen can be exported as they are. */
function pauseOrResume() {
  pausedMs = live.checked ? null : serverNow();
  const missingRows = shown?.missingRows ?? 0;
  const canHold = shown && !shown.isRunning && (!missingRows || missingRows > MOST_PAUSED_ROWS);
  if (live.checked || !canHold || pending?.isForCsv) load(pending?.isForCsv);
  else cancel();
}

/** Shows what the URL names. */
export function showView() {
  if (!isOnOperations() && shown?.fitsView?.()) {
    show(shown);
    if (pending) load(pending.isForCsv); // it may be for another page of the table
    return;
  }
  if (pending?.isForCsv) notify("There is no CSV, since the view has changed.");
  [shown, failures] = [null, 0];
  hideFailure();
  markBusy(true);
  load();
}

export function setUpLive() {
  live.onchange = pauseOrResume;
  document.addEventListener("visibilitychange", refresh);
  matchMedia("(prefers-color-scheme: dark)").onchange = () => shown?.fitsView && show(shown);
}
