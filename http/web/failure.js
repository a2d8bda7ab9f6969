// Says why a page could not be loaded, and offers the way out.

import { messageOf, statusOf } from "./api.js";
import { byId } from "./dom.js";
import { askForToken } from "./sign_in.js";
import { getToken } from "./token.js";
import { changeRange } from "./view.js";

/** @param {string} message of a query that has expired, which may end with one that works */
function offerNearestRange(message) {
  const nearest = new URLSearchParams(/\bfrom=\S*[^\s.,;]/.exec(message)?.[0]);
  const range = { last: "", period: "", granularity: "", ...Object.fromEntries(nearest) };
  byId("way-out").hidden = !nearest.size;
  byId("way-out").onclick = () => changeRange(range);
}

export function hideFailure() {
  byId("error").hidden = byId("way-out").hidden = true;
}

/**
 * @param {unknown} failure
 * @param {boolean} keepsFigures
 */
export function showFailure(failure, keepsFigures) {
  const [status, message] = [statusOf(failure), messageOf(failure)];
  const lead = keepsFigures ? "These figures could not be refreshed. " : "";
  byId("error").textContent =
    status === 401 && !getToken() ? "Give a token to see figures." : lead + message;
  byId("error").hidden = false;
  if (status === 410) offerNearestRange(message);
  if (status === 401) {
    byId("report").hidden = true;
    askForToken(message);
  }
}
