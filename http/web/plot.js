// Clicks over time: solid where they are final, hatched where they are provisional.

import { byId } from "./dom.js";
import { amount, dayAndTime, time } from "./format.js";

/** @typedef {import("./api.js").Clicks} Clicks */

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
 * @param {"valid" | "invalid"} measure
 */
function dataset({ series }, measure) {
  const [solid, hatched] = [colour(measure), hatching(colour(measure))];
  const fills = series.map((row) => (row.status === "final" ? solid : hatched));
  return {
    label: measure,
    data: series.map((row) => Number(row[measure])),
    backgroundColor: fills,
    hoverBackgroundColor: fills,
    categoryPercentage: 1,
    barPercentage: series.length > 200 ? 1 : 0.82,
    maxBarThickness: 80,
  };
}

/** @param {Clicks} reply */
function options({ series }) {
  const ticks = { color: colour("muted") };
  const callbacks = {
    title: (/** @type {any[]} */ [{ dataIndex: i }]) =>
      `${time(series[i].bucket)}, ${series[i].status}`,
    label: (/** @type {any} */ { dataIndex: i, dataset: { label } }) =>
      ` ${amount(series[i][label])} ${label}`,
  };
  return {
    animation: false,
    maintainAspectRatio: false,
    layout: { padding: { top: 20 } },
    interaction: { mode: "index", intersect: false },
    plugins: { legend: { display: false }, tooltip: { callbacks } },
    scales: {
      x: {
        stacked: true,
        grid: { display: false, borderColor: colour("line") },
        ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 24 },
      },
      y: {
        stacked: true,
        grid: { color: colour("line"), drawBorder: false },
        ticks: { ...ticks, precision: 0, maxTicksLimit: 6 },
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

/** @param {Clicks} reply */
export function showPlot(reply) {
  const { Chart } = /** @type {any} */ (globalThis);
  chart ??= new Chart(byId("chart"), {
    type: "bar",
    options: options(reply),
    plugins: [{ id: "asOf", afterDatasetsDraw: drawAsOf }],
  });
  const labels = reply.series.map(({ bucket }) =>
    bucket.includes("T") ? dayAndTime(bucket) : bucket,
  );
  countedBuckets = bucketsEndedBy(reply);
  chart.data = { labels, datasets: [dataset(reply, "valid"), dataset(reply, "invalid")] };
  chart.options = options(reply);
  chart.update();
}
