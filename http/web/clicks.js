// The page of clicks.

import { curlFlags, get, getToken, urlOf } from "./api.js";
import { rememberRange, showControls } from "./controls.js";
import { byId, fill, make, table, tile } from "./dom.js";
import { exportButtons } from "./exports.js";
import { amount, count, percent, time, title } from "./format.js";
import { openingRange } from "./opening.js";
import { showPlot } from "./plot.js";
import { ranking } from "./rankings.js";
import { changeView, currentView, filtersOf, granularityOf } from "./view.js";

/** @typedef {import("./api.js").Clicks} Clicks */
/** @typedef {import("./api.js").Schema} Schema */

function showEmpty() {
  const start = `${new Date().toISOString().slice(0, 16)}Z`;

  const server = `--server ${new URL(".", location.href)}`;
  byId("first-row").textContent =
    `curl ${curlFlags()}-d '{"ad":7,"account":42,"start":"${start}","country":"US","valid":412}' ${urlOf("totals")}`;
  byId("first-file").textContent =
    `clickroll load ${server} totals.csv\nclickroll rollup clicks.csv | clickroll load ${server} -`;
  byId("empty-token").hidden = !getToken();
  byId("empty").hidden = false;
  byId("clicks-page").hidden = true;
}

/**
 * @param {Clicks} reply
 * @param {Schema} schema
 */
function showTotals({ totals, series, status }, { columns }) {
  const measures = new Map(columns?.measures.map((column) => [column.name, column]));
  const { valid, invalid, ...others } = totals;
  const finals = series.filter((row) => row.status === "final").length;
  fill(byId("totals"), [
    tile("Valid clicks", count(valid)),
    tile("Invalid clicks", count(invalid)),
    tile("Invalid share", percent(Number(invalid) / (Number(valid) + Number(invalid) || 1))),
    ...Object.entries(others).map(([name, sum]) =>
      tile(title(name), amount(sum, measures.get(name))),
    ),
    status === "final"
      ? tile("Status", "Final", "good")
      : tile("Status", finals ? "Partly final" : "Provisional"),
  ]);
}

/** @param {Clicks} reply */
function showWarnings({ warnings = [] }) {
  fill(
    byId("warnings"),
    warnings.map(({ message }) => make("p", { className: "warning" }, `Warning: ${message}.`)),
  );
}

/** @param {Clicks} reply */
function showBuckets({ series, granularity }) {
  const rows = series.map((row) => [
    time(row.bucket),
    row.status,
    count(row.valid),
    count(row.invalid),
  ]);
  fill(byId("buckets"), [
    table(
      "Clicks over time",
      { [title(granularity)]: "", Status: "", Valid: "number", Invalid: "number" },
      rows,
    ),
  ]);
}

/**
 * Asks for all that the page needs, and returns what shows it.
 * @returns {Promise<() => string | null>} that gives asOf
 */
export async function loadClicks() {
  if (!["from", "last"].some((name) => currentView().has(name))) {
    const range = await openingRange();
    if (!range && !currentView().size) {
      return () => {
        showEmpty();
        return null;
      };
    }
    changeView(range ?? { last: "24h" }, { replaces: true });
    showControls(currentView());
  }
  const view = currentView();
  const query = { ...Object.fromEntries(view), granularity: granularityOf(view) };
  /** @type {[Clicks, Schema]} */
  const [reply, schema] = await Promise.all([get("clicks", query), get("schema")]);
  // The chart's range has been widened to whole buckets, and the lists must add up to the same.
  const scope = { ...Object.fromEntries(filtersOf(view)), from: reply.from, to: reply.to };
  const rankings = await Promise.all(
    ["ad", ...schema.dimensions, "campaign", "account"].map((field) => ranking(field, scope)),
  );
  return () => {
    byId("empty").hidden = true;
    byId("clicks-page").hidden = byId("figures").hidden = false;
    rememberRange(reply);
    showWarnings(reply);
    showTotals(reply, schema);
    showPlot(reply);
    showBuckets(reply);
    fill(byId("chart-exports"), [exportButtons("clicks over time", "clicks", query)]);
    fill(byId("breakdowns"), rankings);
    return reply.asOf;
  };
}
