// The top ads, accounts, campaigns and values of each dimension.

import { get, messageOf } from "./api.js";
import { byId, card, make, note } from "./dom.js";
import { exportButtons } from "./exports.js";
import { count } from "./format.js";
import { leaveOut, showOnly } from "./view.js";

const SHOWN = 8;
const EXPORTED = 10_000;

/**
 * @param {string} field
 * @param {any} row
 * @param {number} largest
 */
function line(field, row, largest) {
  const value = row[field];
  const name = value ?? "unknown";
  const pick = make(
    "button",
    {
      className: "pick",
      title: `${name}: ${count(row.valid)} valid, ${count(row.invalid)} invalid`,
      ariaLabel: `Show only ${field} ${name}`,
      onclick: () => showOnly(field, value),
    },
    make("span", { className: value === null ? "muted" : "" }, name),
    make("span", {}, count(row.valid)),
  );
  pick.style.setProperty("--share", `${(100 * Number(row.valid)) / largest}%`);
  const words = `Leave out ${field} ${name}`;
  const exclude = make(
    "button",
    {
      className: "exclude",
      title: words,
      ariaLabel: words,
      onclick: () => {
        leaveOut(field, value);
        [...byId("filters").querySelectorAll("button")].at(-1)?.focus({ preventScroll: true });
      },
    },
    "≠",
  );
  return make("li", {}, pick, exclude);
}

/**
 * @param {string} field
 * @param {Record<string, string>} scope the range and the filters
 */
export async function ranking(field, scope) {
  const name = ["ad", "account", "campaign"].includes(field) ? `Top ${field}s` : `By ${field}`;
  const query = { ...scope, by: field, ids: "string" };
  const exports = exportButtons(name.toLowerCase(), "top", { ...query, n: String(EXPORTED) });
  try {
    /** @type {{top: any[]}} */
    const { top } = await get("top", { ...query, n: String(SHOWN) });
    const lines = top.map((row) => line(field, row, Number(top[0].valid)));
    return card(
      name,
      exports,
      lines.length ? make("ul", { className: "ranking" }, ...lines) : note("No valid clicks."),
    );
  } catch (failure) {
    return card(name, "", make("p", { className: "error" }, messageOf(failure)));
  }
}
