// Draws a metric over time. A measure has bars, which are solid where they are final and hatched
// where they are provisional. A ratio has a line, which is dashed where it is provisional.

import { byId } from "./dom.js";
import { figure } from "./figure.js";

/**
 * @typedef {import("./api.js").Clicks} Clicks
 * @typedef {import("./schema.js").Metric} Metric
 */

/** @type {any} the Chart.js chart */
let chart;

/** Where `asOf` falls: the number of buckets that have ended by then, or -1 if all have. */
let countedBuckets = -1;

/** @param {string} name */
function colour(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
}

/** @param {string} stroke */
function hatching(stroke) {
  const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  Object.assign(pen, { fillStyle: stroke, strokeStyle: stroke, lineWidth: 1.5, globalAlpha: 0.22 });
  pen.fillRect(0, 0, 6, 6);
  pen.globalAlpha = 1;
  pen.stroke(new Path2D("M-1 7L7 -1M-1 1L1 -1M5 7L7 5"));
  return pen.createPattern(tile, "repeat");
}

/** @param {any} plot */
function drawAsOf({ ctx: pen, chartArea: area, data }) {
  if (countedBuckets < 0) return;
  const x = area.left + (area.width * countedBuckets) / data.labels.length;
  pen.save();
  Object.assign(pen, {
    strokeStyle: colour("ink"),
    fillStyle: colour("muted"),
    font: "11px system-ui, sans-serif",
  });
  pen.setLineDash([3, 3]);
  pen.stroke(new Path2D(`M${x} ${area.top - 4}V${area.bottom}`));
  pen.textAlign = x > area.left + area.width / 2 ? "right" : "left";
  pen.fillText("as of", x, area.top - 8);
  pen.restore();
}

/**
 * @param {Clicks} reply
 * @param {Metric} metric
 */
function dataset({ series }, { name, decimals }) {
  const solid = colour(name === "invalid" ? "invalid" : "valid");
  const data = series.map((row) => (row[name] === null ? null : Number(row[name])));
  if (decimals === null) {
    const borderDash = (/** @type {any} */ { p1DataIndex: i }) =>
      series[i].status === "final" ? undefined : [5, 4];
    const pointRadius = series.length > 60 ? 1 : 3;
    const colours = { borderColor: solid, backgroundColor: solid };
    return { type: "line", data, ...colours, borderWidth: 2, pointRadius, segment: { borderDash } };
  }
  const hatched = hatching(solid);
  const fills = series.map((row) => (row.status === "final" ? solid : hatched));
  return {
    data,
    backgroundColor: fills,
    hoverBackgroundColor: fills,
    categoryPercentage: 1,
    barPercentage: series.length > 200 ? 1 : 0.82,
    maxBarThickness: 80,
  };
}

/**
 * @param {Metric} metric
 * @param {string | null} currency
 */
function axisFormat({ unit }, currency) {
  const style = unit === "percent" ? unit : unit === "money" && currency ? "currency" : "decimal";
  const digits = { notation: "compact", maximumSignificantDigits: 4 };
  const options = { ...digits, style, currency: style === "currency" ? currency : undefined };
  return new Intl.NumberFormat(undefined, /** @type {any} */ (options)).format;
}

/**
 * @param {Clicks} reply
 * @param {Metric} metric
 * @param {string | null} currency
 */
function options({ series }, metric, currency) {
  const color = colour("muted");
  const callbacks = {
    title: (/** @type {any[]} */ [{ label, dataIndex: i }]) => `${label}, ${series[i].status}`,
    label: (/** @type {any} */ { dataIndex: i }) =>
      `${metric.label}: ${figure(metric, series[i][metric.name], currency)}`,
  };
  const precision = metric.decimals === 0 ? 0 : undefined;
  return {
    animation: false,
    maintainAspectRatio: false,
    layout: { padding: { top: 20 } },
    interaction: { mode: "index", intersect: false },
    plugins: { legend: { display: false }, tooltip: { callbacks, displayColors: false } },
    scales: {
      x: {
        grid: { display: false, borderColor: colour("line") },
        ticks: { color, maxRotation: 0, autoSkipPadding: 24 },
      },
      y: {
        beginAtZero: true,
        grid: { color: colour("line"), drawBorder: false },
        ticks: { color, precision, maxTicksLimit: 6, callback: axisFormat(metric, currency) },
      },
    },
  };
}

/** @param {Clicks} reply */
function bucketsEndedBy({ series, asOf, to }) {
  if (!asOf || Date.parse(asOf) >= Date.parse(to)) return -1;
  const hasBegun = (/** @type {string} */ bucket) =>
    bucket.includes("T") ? Date.parse(bucket) <= Date.parse(asOf) : bucket <= asOf;
  return Math.max(
    0,
    series.findLastIndex((row) => hasBegun(row.bucket)),
  );
}

/**
 * @param {Clicks} reply
 * @param {string[]} labels
 * @param {Metric} metric
 * @param {string | null} currency
 */
export function showPlot(reply, labels, metric, currency) {
  const { Chart } = /** @type {any} */ (globalThis);
  const plugins = [{ id: "asOf", afterDatasetsDraw: drawAsOf }];
  const settings = options(reply, metric, currency);
  chart ??= new Chart(byId("chart"), { type: "bar", options: settings, plugins });
  countedBuckets = bucketsEndedBy(reply);
  chart.data = { labels, datasets: [dataset(reply, metric)] };
  chart.options = settings;
  chart.update();
}
