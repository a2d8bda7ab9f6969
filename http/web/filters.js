// The filters in force, as words: "Country is not US".

import { orFailure } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { title } from "./format.js";
import { nameOf } from "./names.js";
import { singleTap } from "./pointer.js";
import { IDS, valueName } from "./schema.js";
import { filters, removeFilter, valuesOf } from "./view.js";

const MOST_NAMED = 5;

/** @type {Map<string, string>} by kind and id, as in "ad 7". They outlast a load that fails. */
const names = new Map();

/** @param {AbortSignal} signal */
export async function loadFilterNames(signal) {
  const accounts = filters().find(([name]) => name === "account")?.[1] ?? null;
  const lookups = filters().flatMap(([key, list]) => {
    const kind = key.replace("!", "");
    const ids = IDS.includes(kind) ? valuesOf(list).slice(0, MOST_NAMED) : [];
    return ids.map(async (id) => {
      const name = id === null ? null : await orFailure(nameOf(kind, id, accounts, signal));
      if (typeof name === "string") names.set(`${kind} ${id}`, name);
      else if (name === null) names.delete(`${kind} ${id}`);
    });
  });
  await Promise.all(lookups);
}

/** @param {string[]} filter its parameter and its value */
function inWords([key, list]) {
  if (key === "at") return `Final figures as at ${list}`;
  const field = key.replace("!", "");
  const values = valuesOf(list).map(
    (value) => names.get(`${field} ${value}`) ?? valueName(field, value),
  );
  const words = values.map((value) => value ?? "unknown").join(" or ");
  return `${title(field || "?")} ${key.endsWith("!") ? "is not" : "is"} ${words}`;
}

export function showFilters() {
  const chips = filters().map((filter, index) => {
    const words = inWords(filter);
    const onclick = singleTap(() => removeFilter(index));
    const ariaLabel = `Remove the filter: ${words}`;
    return make("li", {}, make("button", { ariaLabel, onclick }, `${words} ×`));
  });
  fill(byId("filters"), chips);
}
