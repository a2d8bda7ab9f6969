// The two ways to take figures away: as CSV, and as a command. Both give what is on the screen,
// and not what the server would answer by now.

import { curlCommand, urlOf } from "./api.js";
import { make } from "./dom.js";
import { isMeaningless, MIXED } from "./figure.js";
import { endOfMinute, isoInstant, MINUTE_MS, time, wholeDays } from "./format.js";
import { notify } from "./parts.js";
import { ownField, schema } from "./schema.js";

/** @typedef {import("./api.js").Row} Row */

/**
 * Text that a spreadsheet would run as a formula gets a leading quote, as in the server's CSV.
 * @param {unknown} value
 */
function csvCell(value) {
  const text = String(value ?? "").replace(/^[=+\-@\t\r]/, "'$&");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * Names the row's currency. As on the screen, amounts of several currencies are left out.
 * @param {Row} row
 * @param {string | null} currency
 * @returns {Row}
 */
function inCurrency(row, currency) {
  const blanks = schema.metrics.filter((metric) => isMeaningless(metric, currency));
  return {
    ...row,
    ...Object.fromEntries(blanks.map(({ name }) => [name, null])),
    [ownField("currency")]: currency === MIXED ? null : currency,
  };
}

/**
 * @param {string} by what a row stands for
 * @param {{from: string, to: string}} range
 * @param {string[]} fields
 * @param {Row[]} rows
 * @param {(row: Row) => string | null} currencyOf
 */
export function downloadCsv(by, range, fields, rows, currencyOf) {
  const { from, to } = wholeDays(range) ?? range;
  const name = `${time(from)} to ${time(to)} by ${by}`.replaceAll(":", "");
  const hasMoney = schema.metrics.some((metric) => metric.hasMoney);
  const columns = hasMoney ? [...fields, ownField("currency")] : fields;
  const priced = rows.map((row) => inCurrency(row, currencyOf(row)));
  const lines = [columns, ...priced.map((row) => columns.map((column) => row[column]))];
  // Without the byte order mark, Excel misreads names that aren't ASCII.
  const parts = ["\ufeff", ...lines.map((cells) => `${cells.map(csvCell).join()}\r\n`)];
  const href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
  make("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), MINUTE_MS);
}

/**
 * The same query, but ending with the minute of `loadedMs`, and ignoring runs committed since.
 * @param {string[][]} query with a fixed `from` and `to`
 * @param {number} loadedMs
 */
function frozen(query, loadedMs) {
  const url = urlOf("clicks", query);
  const [from, to] = ["from", "to"].map((end) => Date.parse(url.searchParams.get(end) ?? ""));
  const end = endOfMinute(loadedMs);
  if (from < end && end < to) url.searchParams.set("to", isoInstant(end));
  if (!url.searchParams.has("at")) url.searchParams.set("at", isoInstant(loadedMs));
  return url;
}

/**
 * @param {URL} url
 * @param {boolean} isFinal
 */
async function copyAsCurl(url, isFinal) {
  const caution = isFinal ? "" : " Clicks that are counted later can still raise its figures.";
  try {
    await navigator.clipboard.writeText(curlCommand(url));
    notify(`Copied as a curl command.${caution}`);
  } catch {
    prompt(`Copy this command.${caution}`, curlCommand(url)); // only https and localhost have a clipboard
  }
}

/**
 * @param {string} name of what is shown
 * @param {{query: string[][], loadedMs: number, status: string}} source
 * @param {() => void} download
 */
export function exportButtons(name, { query, loadedMs, status }, download) {
  const copy = () => copyAsCurl(frozen(query, loadedMs), status === "final");
  return make(
    "span",
    { className: "exports" },
    make("button", { ariaLabel: `CSV of ${name}`, onclick: download }, "CSV"),
    make("button", { ariaLabel: `Copy as curl: ${name}`, onclick: copy }, "Copy as curl"),
  );
}
