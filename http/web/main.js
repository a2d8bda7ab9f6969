// Shows the page that the URL names, and keeps it fresh.

import { ApiError, getToken, messageOf, setToken } from "./api.js";
import { loadClicks } from "./clicks.js";
import { setUpControls, showControls } from "./controls.js";
import { byId } from "./dom.js";
import { timeInZone } from "./format.js";
import { loadOperations } from "./operations.js";
import { currentView } from "./view.js";

const REFRESH_MS = 3000;

const live = /** @type {HTMLInputElement} */ (byId("live"));
const tokenField = /** @type {HTMLInputElement} */ (byId("token"));
const tokenDialog = /** @type {HTMLDialogElement} */ (byId("token-dialog"));

/** Only the newest load is shown, whichever answers first. */
let newestLoad = 0;
let timer = 0;

function onOperations() {
  return location.hash === "#operations";
}

/**
 * Figures that no longer go with the controls, or the token, must not stay in sight.
 * @param {unknown} failure
 * @param {boolean} isRefresh
 */
function showFailure(failure, isRefresh) {
  const status = failure instanceof ApiError ? failure.status : 0;
  byId("error").textContent = messageOf(failure);
  byId("error").hidden = false;
  byId("empty").hidden = byId("figures").hidden = byId("operations-page").hidden = true;
  byId("clicks-page").hidden = onOperations() || status === 401;
  byId("token-error").textContent = status === 401 && getToken() ? messageOf(failure) : "";
  if (status === 401 && !isRefresh) tokenDialog.showModal();
}

async function load(isRefresh = false) {
  const [number, began] = [++newestLoad, performance.now()];
  clearTimeout(timer);
  try {
    const show = await (onOperations() ? loadOperations() : loadClicks());
    if (number !== newestLoad) return;
    const asOf = show();
    byId("as-of").textContent = asOf ? `As of ${timeInZone(asOf)}` : "";
    byId("error").hidden = true;
  } catch (failure) {
    if (number !== newestLoad) return;
    showFailure(failure, isRefresh);
  }
  timer = setTimeout(refresh, Math.max(REFRESH_MS, 5 * (performance.now() - began)));
}

function refresh() {
  if (live.checked && !document.hidden) load(true);
}

function navigate() {
  byId("to-clicks").ariaCurrent = onOperations() ? null : "page";
  byId("to-operations").ariaCurrent = onOperations() ? "page" : null;
  for (const id of onOperations() ? ["clicks-page", "empty"] : ["operations-page"])
    byId(id).hidden = true;
  showControls(currentView());
  load();
}

/** @param {string} token */
function useToken(token) {
  setToken(token.trim().replace(/^Bearer /i, ""));
  tokenDialog.close();
  load();
}

byId("open-token").onclick = () => {
  tokenField.value = getToken();
  byId("token-error").textContent = "";
  tokenDialog.showModal();
};

byId("forget-token").onclick = () => useToken("");
byId("token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(tokenField.value);
});
live.onchange = refresh;
document.addEventListener("visibilitychange", refresh);
matchMedia("(prefers-color-scheme: dark)").onchange = () => load(true);
addEventListener("popstate", navigate);
setUpControls();
navigate();
