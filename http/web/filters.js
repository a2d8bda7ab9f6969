// The filters in force, as words: "Country is not US".

import { getSeldom, orFailure } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { title } from "./format.js";
import { once } from "./pointer.js";
import { IDS, ownField, ownParameter } from "./schema.js";
import { escapeValue, filters, removeFilter, valuesOf } from "./view.js";

const MOST_NAMED = 5;

/** @typedef {Map<string, string>} Names by kind and id, as in "ad 7" */

/**
 * @param {string} kind
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {Promise<string | null>} null if it has no name, or another in each of several accounts
 */
async function nameOf(kind, id, signal) {
  if (kind === "ad") {
    const query = { [ownParameter("names")]: "true" };
    const reply = await getSeldom(`ads/${encodeURIComponent(id)}/counts`, query, signal);
    return reply[ownField("ad_name")];
  }
  const accounts = filters().filter(([name]) => name === "account" && kind !== "account");
  const query = [...accounts, ["kind", kind], [kind, escapeValue(id)], ["n", "2"]];
  const { profiles } = await getSeldom("profiles", query, signal);
  return profiles.length === 1 ? profiles[0].name : null;
}

/** @param {AbortSignal} signal */
export async function loadFilterNames(signal) {
  /** @type {Names} */
  const names = new Map();
  const lookups = filters().flatMap(([key, list]) => {
    const kind = key.replace("!", "");
    const ids = IDS.includes(kind) ? valuesOf(list).slice(0, MOST_NAMED) : [];
    return ids.map(async (id) => {
      const name = id === null ? null : await orFailure(nameOf(kind, id, signal));
      if (typeof name === "string") names.set(`${kind} ${id}`, name);
    });
  });
  await Promise.all(lookups);
  return names;
}

/**
 * @param {string[]} filter its parameter and its value
 * @param {Names} names
 */
function inWords([key, list], names) {
  if (key === "at") return `Final figures as at ${list}`;
  const field = key.replace("!", "");
  const values = valuesOf(list).map((value) => names.get(`${field} ${value}`) ?? value);
  const words = values.map((value) => value ?? "unknown").join(" or ");
  return `${title(field || "?")} ${key.endsWith("!") ? "is not" : "is"} ${words}`;
}

/** @param {Names} names */
export function showFilters(names = new Map()) {
  const chips = filters().map((filter, index) => {
    const words = inWords(filter, names);
    const onclick = once(() => removeFilter(index));
    const ariaLabel = `Remove the filter: ${words}`;
    return make("li", {}, make("button", { ariaLabel, onclick }, `${words} ×`));
  });
  fill(byId("filters"), chips);
}
