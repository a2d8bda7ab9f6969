// The operator's cards that come from /v1/status.

import { make } from "./dom.js";
import { bytes, count, duration, percent, time, title } from "./format.js";
import { badge, card, failureNote, note, table, warningNote } from "./parts.js";

/** @typedef {import("./api.js").Row} Row */

/** A stage that is further behind than this is worth a look. */
const BEHIND_SECONDS = 300;

/** @param {Record<string, string>} values by name */
function facts(values) {
  const pairs = Object.entries(values).map(([name, value]) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, value)),
  );
  return make("dl", { className: "facts" }, ...pairs);
}

/** @param {number} seconds */
function lagBadge(seconds) {
  return seconds > BEHIND_SECONDS ? badge("Behind", "caution") : badge("Keeping up", "good");
}

/** @param {Row} clicks */
function pipeline({ log_bytes, spool, counter, archive }) {
  const waiting = spool ? { "Waiting for Kafka": bytes(spool.bytes) } : undefined;
  return [
    card(
      "Collector",
      spool?.message ? badge("Failing", "bad") : "",
      facts({ "Click log": bytes(log_bytes), ...waiting }),
      spool?.message ? failureNote(spool.message) : "",
    ),
    card(
      "Counter",
      lagBadge(counter.lag_seconds),
      facts({
        Lag: duration(counter.lag_seconds),
        Backlog: bytes(counter.backlog_bytes),
        "Ids remembered": `${count(counter.ids)}, for ${duration(counter.dedup_seconds)}`,
      }),
    ),
    card(
      "Archive",
      lagBadge(archive.lag_seconds),
      facts({ Lag: duration(archive.lag_seconds), Path: archive.path }),
    ),
  ];
}

/** @param {Row} topic */
function topicCard({ topic, state, message, lag, partitions }) {
  const rows = partitions.map((/** @type {Row} */ one) => [
    String(one.partition),
    one.state,
    count(one.offset),
    count(one.lag),
    one.message ?? "",
  ]);
  return card(
    `Kafka: ${topic}`,
    badge(`${title(state)}, ${count(lag)} behind`, state === "running" ? "good" : "bad"),
    message ? failureNote(message) : "",
    table(
      `Partitions of ${topic}`,
      [["Partition"], ["State"], ["Offset", "number"], ["Lag", "number"], ["Remedy", "prose"]],
      rows,
    ),
  );
}

/** @param {Row[]} jobs */
function jobsCard(jobs) {
  const rows = jobs.map(({ name, started, stage, done, total }) => [
    title(name),
    time(started),
    stage,
    total ? percent(done / total, 0) : "",
  ]);
  const list = table("Jobs", [["Job"], ["Started (UTC)"], ["Stage"], ["Done", "number"]], rows);
  return card("Long jobs", "", rows.length ? list : note("None is under way."));
}

/** @param {Row[]} lost */
function lostCard(lost) {
  if (!lost.length) return card("Lost ranges", "", note("Damage has lost nothing."));
  const rows = lost.map(({ from, to }) => [time(from), time(to)]);
  return card(
    "Lost ranges",
    badge("Figures may be too low", "bad"),
    table("Lost ranges", [["From (UTC)"], ["To"]], rows),
    note("Send those rows again, or recount those days."),
  );
}

/** @param {Row} status */
export function statusCards({ version, isa, ads, clicks, kafka, jobs, lost, warnings = [] }) {
  const server = card("Server", "", facts({ Version: version, Kernels: isa, Ads: count(ads) }));
  return [
    ...warnings.map((/** @type {Row} */ { message }) => warningNote(message)),
    ...(clicks?.message ? [failureNote(clicks.message)] : []),
    make("div", { className: "cards" }, ...(clicks ? pipeline(clicks) : []), server),
    ...[...(kafka ? [kafka] : []), ...(clicks?.topics ?? [])].map(topicCard),
    make("div", { className: "cards wide" }, jobsCard(jobs), lostCard(lost)),
  ];
}

/** @param {Row} status */
export function tiersCard({ tiers, floors }) {
  const rows = Object.entries(tiers).map(([name, tier]) => [
    title(name),
    floors[name] ? time(floors[name]) : "The start",
    count(tier.segments),
    count(tier.rows),
    bytes(tier.bytes),
  ]);
  return card(
    "Tiers",
    "",
    table(
      "Tiers",
      [["Tier"], ["Kept since"], ["Segments", "number"], ["Rows", "number"], ["Size", "number"]],
      rows,
    ),
  );
}
