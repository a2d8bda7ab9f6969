// The invalid clicks, by the reason that they were found invalid.

import { ApiError, orFailure } from "./api.js";
import { byId, fill, make, withVariable } from "./dom.js";
import { count, percent } from "./format.js";
import { failureNote, heading, note } from "./parts.js";
import { schema, valueName } from "./schema.js";

/** @typedef {import("./api.js").Clicks} Clicks */

const MOST_REASONS = 7;

/**
 * @param {import("./scope.js").Scope} scope
 * @returns {Promise<Clicks | ApiError | null>} null if the server keeps no reasons
 */
export async function loadReasons(scope) {
  if (!schema.reason) return null;
  const page = { having: "invalid>0", order: "-invalid", limit: String(MOST_REASONS) };
  return orFailure(scope.ask({ groupBy: schema.reason, ...page }));
}

/** @param {Clicks} reply */
function bars({ series, totals, matched }) {
  /** @type {[string, bigint][]} */
  const lines = series.map((row) => {
    const dimension = schema.reason ?? "";
    return [valueName(dimension, row[dimension]) ?? "No reason given", BigInt(row.invalid)];
  });
  const rest = lines.reduce((left, [, clicks]) => left - clicks, BigInt(totals.invalid));
  if (matched > series.length) lines.push([`${count(matched - series.length)} others`, rest]);
  const items = lines.map(([name, clicks]) => {
    const item = make("li", {}, make("span", {}, name), make("span", {}, count(clicks)));
    return withVariable(item, "share", Number(clicks) / Number(totals.invalid));
  });
  return make("ul", { className: "bars", ariaLabel: "Reasons" }, ...items);
}

/**
 * @param {Clicks | ApiError | null} reply
 * @param {import("./api.js").Row} totals of the report
 */
export function showReasons(reply, { valid, invalid }) {
  const share = Number(invalid) / (Number(valid) + Number(invalid));
  /** @type {HTMLElement} */
  let body = note("There are none in this period.");
  if (reply instanceof ApiError) body = failureNote(reply);
  else if (reply?.matched) body = bars(reply);
  else if (invalid) body = note("This server doesn't record the reasons.");
  const beside = note(invalid ? `${percent(share)} of all clicks` : "");
  fill(byId("reasons"), [heading("Invalid clicks by reason", beside), body]);
}
