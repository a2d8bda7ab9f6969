// Loads the page that the URL names, and keeps it fresh. Figures stay in sight only while they go
// with the controls above them.

import { getToken, messageOf, statusOf } from "./api.js";
import { byId } from "./dom.js";
import { timeInZone } from "./format.js";
import { loadOperations } from "./operations.js";
import { notify } from "./parts.js";
import { pointerAtRest } from "./pointer.js";
import { loadReport } from "./report.js";
import { changeRange, isOnOperations } from "./view.js";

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
let loading = new AbortController();
let timer = 0;
let failures = 0;
let wantsCsv = false;
let onUnauthorized = (/** @type {string} */ _message) => {};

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
  shown = loaded;
  loaded.show(download);
  byId("as-of").textContent = loaded.asOf ? `As of ${timeInZone(loaded.asOf)}` : "";
  if (wantsCsv) loaded.download?.();
}

/** @param {string} message of a query that has expired, which may end with one that works */
function offerNearestRange(message) {
  const nearest = new URLSearchParams(/\bfrom=\S*[^\s.,;]/.exec(message)?.[0]);
  const range = { last: "", period: "", granularity: "", ...Object.fromEntries(nearest) };
  byId("way-out").hidden = !nearest.size;
  byId("way-out").onclick = () => changeRange(range);
}

function hideFailure() {
  byId("error").hidden = byId("way-out").hidden = true;
}

/**
 * A refresh that fails leaves the figures, which are only older than they could be.
 * @param {unknown} failure
 */
function showFailure(failure) {
  const isRefused = statusOf(failure) === 401;
  if (!shown || isRefused) hideFigures();
  const lead = shown ? "These figures could not be refreshed. " : "";
  const isFirstVisit = isRefused && !getToken();
  byId("error").textContent = isFirstVisit
    ? "Give a token to see figures."
    : lead + messageOf(failure);
  if (statusOf(failure) === 410) offerNearestRange(messageOf(failure));
  byId("error").hidden = false;
  byId("report").hidden ||= isRefused;
  if (wantsCsv) notify(`There is no CSV. ${messageOf(failure)}`, 15);
  if (isRefused) onUnauthorized(messageOf(failure));
}

/** @param {AbortSignal} signal */
function loadPage(signal) {
  const mostRows = wantsCsv ? Number.POSITIVE_INFINITY : live.checked ? 0 : MOST_PAUSED_ROWS;
  return isOnOperations()
    ? loadOperations(signal)
    : loadReport(signal, { mostRows, isPaused: !live.checked });
}

function cancel() {
  loading.abort();
  clearTimeout(timer);
}

/** A slow server is asked less often, and so is one that fails. */
async function load() {
  cancel();
  loading = new AbortController();
  const [{ signal }, began] = [loading, performance.now()];
  let waitMs = REFRESH_MS;
  try {
    const loaded = await loadPage(signal);
    waitMs = Math.max(waitMs, 5 * (performance.now() - began));
    if (shown) await pointerAtRest();
    if (signal.aborted) return;
    show(loaded);
    hideFailure();
    failures = 0;
  } catch (failure) {
    if (signal.aborted) return;
    showFailure(failure);
    waitMs *= 2 ** failures++;
    if (statusOf(failure) === 401) waitMs = 0;
  }
  wantsCsv = false;
  markBusy(false);
  if (waitMs) timer = setTimeout(refresh, Math.min(waitMs, LONGEST_WAIT_MS));
}

/** Even a paused page tries again if it has nothing to show. */
function refresh() {
  if ((live.checked || !shown) && !document.hidden && !wantsCsv) load();
}

/** A table that isn't held whole is loaded and shown first, so that it matches its CSV. */
function download() {
  if (shown && !shown.missingRows) return shown.download?.();
  if (!shown || wantsCsv) return;
  notify("Reading every row for the CSV…");
  wantsCsv = true;
  load();
}

/** Pausing loads once more, unless the figures on the screen can be exported as they are. */
function pauseOrResume() {
  const missingRows = shown?.missingRows ?? 0;
  if (live.checked || shown?.isRunning || (missingRows && missingRows <= MOST_PAUSED_ROWS)) load();
  else if (shown && !wantsCsv) cancel();
}

/** Shows what the URL names. */
export function showView() {
  wantsCsv = false;
  if (!isOnOperations() && shown?.fitsView?.()) {
    show(shown);
    // A refresh that is under way may be for another page of the table.
    cancel();
    timer = setTimeout(refresh, REFRESH_MS);
    return;
  }
  [shown, failures] = [null, 0];
  hideFailure();
  markBusy(true);
  load();
}

/** @param {(message: string) => void} askForToken */
export function setUpLive(askForToken) {
  onUnauthorized = askForToken;
  live.onchange = pauseOrResume;
  document.addEventListener("visibilitychange", refresh);
  matchMedia("(prefers-color-scheme: dark)").onchange = () => shown?.fitsView && show(shown);
}
