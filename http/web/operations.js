// The page for operators.

import { get } from "./api.js";
import { byId, card, fill, make, note, table, tile } from "./dom.js";
import { bytes, count, percent, time, title } from "./format.js";

const RECENT = 20;
const DIFF_KEPT_MS = 600_000;

/** @param {any} status */
function overview({ version, isa, ads, kafka }) {
  const feed = kafka
    ? tile("Kafka lag", count(kafka.lag), kafka.state === "running" ? "good" : "bad")
    : tile("Kafka lag", "No topic");
  return make(
    "dl",
    { className: "tiles" },
    tile("Ads", count(ads)),
    feed,
    tile("Version", version),
    tile("Kernels", isa),
  );
}

/** @param {any} status */
function tiers({ tiers, floors }) {
  const rows = Object.entries(tiers).map(([name, tier]) => [
    title(name),
    floors[name] ? time(floors[name]) : "the start",
    count(tier.segments),
    count(tier.rows),
    bytes(tier.bytes),
  ]);
  return card(
    "Tiers",
    "",
    table(
      "Tiers",
      { Tier: "", "Kept since": "", Segments: "number", Rows: "number", Size: "number" },
      rows,
    ),
  );
}

/** @param {any} kafka */
function partitions({ topic, state, message, partitions }) {
  const rows = partitions.map((/** @type {any} */ p) => [
    String(p.partition),
    p.state,
    count(p.offset),
    count(p.lag),
    p.message ?? "",
  ]);
  const columns = /** @type {const} */ ({
    Partition: "",
    State: "",
    Offset: "number",
    Lag: "number",
    Remedy: "prose",
  });
  return card(`Kafka: ${topic}`, note(message ?? state), table("Partitions", columns, rows));
}

/** A diff reads the run's whole range. So they go one by one, and the page doesn't wait long. */
const diffs = new Map();
let queue = Promise.resolve();

/** @param {string} id */
async function driftCells(id) {
  try {
    const { drift, totals } = await get(`runs/${id}/diff`, { threshold: "1" });
    const [ours, theirs] = ["run", "against"].map(
      (side) => Number(totals.valid[side]) + Number(totals.invalid[side]),
    );
    return [percent(drift), percent(Math.abs(ours - theirs) / Math.max(ours, theirs, 1))];
  } catch {
    return ["unknown", "unknown"]; // as when retention has dropped the stream's side
  }
}

/** @param {any} run */
function askForDrift(run) {
  const key = `${run.totals.valid} ${run.totals.invalid} ${Math.floor(Date.now() / DIFF_KEPT_MS)}`;
  const diff = diffs.get(run.id) ?? { cells: ["…", "…"] };
  if (diff.key === key) return;
  diffs.set(run.id, Object.assign(diff, { key }));
  queue = queue.then(async () => {
    diff.cells = await driftCells(run.id);
  });
}

async function runs() {
  /** @type {any[]} */
  const all = (await get("runs")).runs;
  const shown = all.slice(-RECENT).reverse();
  shown.filter((run) => run.kind === "final" || run.state === "staged").forEach(askForDrift);
  await Promise.race([queue, new Promise((resolve) => setTimeout(resolve, 400))]);
  const rows = shown.map((run) => [
    run.id,
    run.kind,
    run.state,
    time(run.from),
    time(run.to),
    count(run.totals.valid),
    ...(diffs.get(run.id)?.cells ?? ["", ""]),
  ]);
  const columns = /** @type {const} */ ({
    Run: "",
    Kind: "",
    State: "",
    "From (UTC)": "",
    To: "",
    Valid: "number",
    "Drift in valid": "number",
    "Drift in all": "number",
  });
  const extent = all.length > RECENT ? note(`The last ${RECENT} of ${count(all.length)}`) : "";
  return card(
    "Runs",
    extent,
    rows.length ? table("Runs", columns, rows) : note("None yet. A recount makes a day final."),
  );
}

async function rejects() {
  const reply = await get("rejects", { n: String(RECENT) });
  const rows = reply.rejects.map((/** @type {any} */ r) => [
    time(r.time),
    r.code,
    r.origin,
    r.message,
    make("code", {}, r.row),
  ]);
  const columns = /** @type {const} */ ({
    "Time (UTC)": "",
    Code: "",
    Origin: "",
    Reason: "prose",
    Row: "prose",
  });
  return card(
    "Recent rejects",
    "",
    rows.length ? table("Recent rejects", columns, rows) : note("No row has been rejected."),
  );
}

/**
 * Asks for all that the page needs, and returns what shows it.
 * @returns {Promise<() => string | null>} that gives asOf
 */
export async function loadOperations() {
  const [status, ...lists] = await Promise.all([get("status"), runs(), rejects()]);
  return () => {
    fill(byId("operations-page"), [
      overview(status),
      ...(status.kafka ? [partitions(status.kafka)] : []),
      tiers(status),
      ...lists,
    ]);
    byId("operations-page").hidden = false;
    return status.asOf;
  };
}
