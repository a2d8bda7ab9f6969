// One box that finds accounts, campaigns and ads, by name or by id.

import { get, messageOf } from "./api.js";
import { byId, fill, make } from "./dom.js";
import { title } from "./format.js";
import { nameOf } from "./names.js";
import { IDS } from "./schema.js";
import { escapeValue, showOnly } from "./view.js";

/** @typedef {{kind: string, profile: import("./api.js").Row, owners: string[]}} Match */

const OF_EACH_KIND = 5;
const PAUSE_MS = 150;

const box = /** @type {HTMLInputElement} */ (byId("search"));
const list = byId("matches");

let searching = new AbortController();
/** @type {Match[]} */
let matches = [];
let hasMore = false;
let active = 0;
/** Enter was pressed before the matches came. */
let picksFirst = false;

/** @param {HTMLElement[]} items */
function showList(items) {
  fill(list, items);
  list.hidden = !items.length;
  box.ariaExpanded = String(!list.hidden);
  if (matches.length) box.setAttribute("aria-activedescendant", `match-${active}`);
  else box.removeAttribute("aria-activedescendant");
}

function stopSearching() {
  searching.abort();
  [matches, active, picksFirst] = [[], 0, false];
  showList([]);
}

export function clearSearch() {
  box.value = "";
  stopSearching();
}

/**
 * Campaign ids may repeat across accounts, so the account is part of the pick.
 * @param {Match} match
 */
function pick({ kind, profile }) {
  clearSearch();
  const lifted = { campaign: undefined, ad: undefined };
  showOnly({ ...lifted, account: profile.account ?? undefined, [kind]: profile[kind] });
}

function showMatches() {
  const items = matches.map((match, i) => {
    const { kind, profile, owners } = match;
    return make(
      "li",
      {
        id: `match-${i}`,
        role: "option",
        ariaSelected: `${i === active}`,
        onclick: () => pick(match),
      },
      make("span", {}, profile.name ?? profile[kind]),
      make(
        "span",
        { className: "muted" },
        [`${title(kind)} ${profile[kind]}`, ...owners].join(" · "),
      ),
    );
  });
  const remark = items.length ? hasMore && "Type more to see others." : "Nothing is called that.";
  showList(remark ? [...items, make("li", { className: "muted" }, remark)] : items);
  list.children[active].scrollIntoView({ block: "nearest" });
}

/**
 * The names of what a profile belongs to, the narrowest first.
 * @param {string} kind
 * @param {import("./api.js").Row} profile
 * @param {AbortSignal} signal
 */
function ownersOf(kind, profile, signal) {
  const kinds = IDS.slice(0, IDS.indexOf(kind)).filter((owner) => profile[owner] !== null);
  const names = kinds.reverse().map(async (owner) => {
    const name = await nameOf(owner, profile[owner], escapeValue(profile.account), signal);
    return name ?? `${title(owner)} ${profile[owner]}`;
  });
  return Promise.all(names);
}

/**
 * A whole id comes before the names that merely contain it.
 * @param {string} q
 * @param {AbortSignal} signal
 */
async function find(q, signal) {
  const byExactId = (/** @type {Omit<Match, "owners">} */ a, /** @type {typeof a} */ b) =>
    Number(b.profile[b.kind] === q) - Number(a.profile[a.kind] === q);
  const lists = await Promise.all(
    IDS.map(async (kind) => {
      const query = { kind, q, n: String(20 * OF_EACH_KIND), ids: "string" };
      /** @type {{profiles: import("./api.js").Row[]}} */
      const { profiles } = await get("profiles", query, signal);
      return profiles.map((profile) => ({ kind, profile })).sort(byExactId);
    }),
  );
  const shown = lists.flatMap((all) => all.slice(0, OF_EACH_KIND)).sort(byExactId);
  const named = shown.map(async (one) => ({
    ...one,
    owners: await ownersOf(one.kind, one.profile, signal),
  }));
  return { found: await Promise.all(named), isCut: shown.length < lists.flat().length };
}

async function search() {
  stopSearching();
  searching = new AbortController();
  const [q, { signal }] = [box.value.trim(), searching];
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  if (!q || signal.aborted) return;
  try {
    const { found, isCut } = await find(q, signal);
    if (signal.aborted) return;
    [matches, hasMore] = [found, isCut];
    if (picksFirst && found.length) pick(found[0]);
    else showMatches();
  } catch (failure) {
    if (!signal.aborted) showList([make("li", { className: "bad" }, messageOf(failure))]);
  }
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
  if (event.key === "Escape") clearSearch();
  else if (event.key === "Enter" && matches.length) pick(matches[active]);
  else if (event.key === "Enter") picksFirst = true;
  else if (step !== undefined && matches.length) {
    active = (active + step) % matches.length;
    showMatches();
  } else return;
  event.preventDefault();
}

export function setUpSearch() {
  box.oninput = box.onfocus = search;
  box.onkeydown = onKey;
  box.onblur = stopSearching;
  list.onmousedown = (event) => event.preventDefault(); // or the box would lose the focus first
}
