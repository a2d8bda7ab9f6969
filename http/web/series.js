// The card of one metric over time: a chart, and the same figures as a table.

import { ApiError, orFailure, serverNow } from "./api.js";
import { byId, fill } from "./dom.js";
import { downloadCsv, exportButtons } from "./exports.js";
import { figure, isMeaningless } from "./figure.js";
import { bucketLabels, DAY_MS, title } from "./format.js";
import { failureNote, note, table } from "./parts.js";
import { showPlot } from "./plot.js";
import { schema } from "./schema.js";
import { rangePart } from "./view.js";

/** @typedef {import("./api.js").Clicks & {query: string[][], loadedMs: number}} Series */

/**
 * The buckets at the ends are clipped to the range, so that the chart adds up to the tiles.
 * @param {import("./scope.js").Scope} scope
 * @param {string} granularity
 * @returns {Promise<Series>}
 */
async function askAt(scope, granularity) {
  const reply = await scope.ask({ granularity, clip: "true" });
  const query = scope.query({ granularity: reply.granularity, clip: "true" });
  return { ...reply, query, loadedMs: serverNow() };
}

/**
 * A week reads better by day than by the hours that the server would choose. So does history that
 * was imported by day, whose hours are empty.
 * @param {import("./scope.js").Scope} scope
 * @param {{from: string, to: string}} range
 */
async function askForSeries(scope, { from, to }) {
  if (rangePart("granularity")) return askAt(scope, rangePart("granularity"));
  const days = (Date.parse(to) - Date.parse(from)) / DAY_MS;
  const series = await askAt(scope, days > 3.5 && days < 10 ? "day" : "auto");
  const isTooFine = series.warnings?.some(({ code }) => code === "coarse_run");
  return isTooFine && ["minute", "hour"].includes(series.granularity)
    ? askAt(scope, "day")
    : series;
}

/**
 * @param {import("./scope.js").Scope} scope
 * @param {{from: string, to: string}} range
 */
export function loadSeries(scope, range) {
  return orFailure(askForSeries(scope, range));
}

/**
 * @param {Series | ApiError} reply
 * @param {import("./schema.js").Metric} metric
 * @param {string | null} currency
 */
export function showSeries(reply, metric, currency) {
  const cannotShow = reply instanceof ApiError || isMeaningless(metric, currency);
  byId("series-title").textContent = `${metric.label} over time`;
  byId("series").hidden = byId("series-exports").hidden = cannotShow;
  const excuse = reply instanceof ApiError ? failureNote(reply) : note("Choose one account.");
  fill(byId("series-failure"), cannotShow ? [excuse] : []);
  if (cannotShow) return;
  const labels = bucketLabels(reply.series.map((row) => row.bucket));
  showPlot(reply, labels, metric, currency);
  const rows = reply.series.map((row, i) => [
    labels[i],
    row.status,
    figure(metric, row[metric.name], currency),
  ]);
  fill(byId("buckets"), [
    table("Over time", [[title(reply.granularity)], ["Status"], [metric.label, "number"]], rows),
  ]);
  const fields = ["bucket", ...schema.metrics.map(({ name }) => name), "status"];
  const download = () =>
    downloadCsv(reply.granularity, reply, fields, reply.series, () => currency);
  fill(byId("series-exports"), [exportButtons("the chart", reply, download)]);
}
