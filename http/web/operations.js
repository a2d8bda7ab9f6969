// The page for operators. Each card has its own request, and so can fail alone, as when a proxy
// lets only some routes through.

import { ApiError, get, orFailure } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { time } from "./format.js";
import { card, failureNote, note, Pages, table } from "./parts.js";
import { daysCard, runsCard } from "./runs.js";
import { loadSchema } from "./schema.js";
import { statusCards, tiersCard } from "./status.js";

const rejectPages = new Pages("rejects", 50);
const MOST_KEPT_REJECTS = 20_000;

/**
 * The route lists the newest, so this asks for one more than the page ends with.
 * @param {AbortSignal} signal
 */
async function rejectsCard(signal) {
  const n = Math.min(rejectPages.offset() + rejectPages.size + 1, MOST_KEPT_REJECTS);
  /** @type {{rejects: import("./api.js").Row[]}} */
  const { rejects } = await get("rejects", { n: String(n) }, signal);
  if (!rejects.length) return card("Rejected rows", "", note("No row has been rejected."));
  const rows = rejectPages
    .slice(rejects)
    .map((one) => [time(one.time), one.code, one.origin, one.message, make("code", {}, one.row)]);
  return card(
    "Rejected rows",
    note("The newest first"),
    table(
      "Rejected rows",
      [["Time (UTC)"], ["Code"], ["Origin"], ["Reason", "prose"], ["Row", "prose"]],
      rows,
    ),
    rejectPages.buttons(rejects.length, rejects.length < n || n === MOST_KEPT_REJECTS),
  );
}

/**
 * @param {string} title
 * @param {Promise<HTMLElement>} loading
 */
async function cardOrFailure(title, loading) {
  const loaded = await orFailure(loading);
  return loaded instanceof ApiError ? card(title, "", failureNote(loaded)) : loaded;
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<import("./live.js").Loaded>}
 */
export async function loadOperations(signal) {
  await orFailure(loadSchema(signal));
  const runs = get("runs", {}, signal).then((reply) => reply.runs);
  const [status, ...lists] = await Promise.all([
    orFailure(get("status", {}, signal)),
    cardOrFailure(
      "Final figures by day",
      runs.then((all) => daysCard(all, signal)),
    ),
    cardOrFailure(
      "Runs",
      runs.then((all) => runsCard(all, signal)),
    ),
    cardOrFailure("Rejected rows", rejectsCard(signal)),
  ]);
  const failed = status instanceof ApiError;
  const cards = failed
    ? [card("Status", "", failureNote(status)), ...lists]
    : [...statusCards(status), ...lists, tiersCard(status)];
  const show = () => {
    fill(byId("operations"), cards);
    byId("operations").hidden = false;
  };
  return { asOf: failed ? null : status.asOf, show };
}
