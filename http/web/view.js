// What is shown. It lives in the page's URL: the range and the filters are the API's own
// parameters, and the page's choices, such as the table's order, come after the #.

import { ownParameter, ownParameters } from "./schema.js";

const RANGE = ["from", "to", "last", "period", "granularity", "tz"];
const SET_BY_THE_PAGE =
  "groupBy group_by by n sort format ids names order having limit offset compare clip".split(" ");

/** The range and the filters. One that is repeated stays so, and the server refuses it. */
function currentQuery() {
  const query = new URLSearchParams(location.search);
  for (const name of SET_BY_THE_PAGE) query.delete(ownParameter(name));
  return query;
}

/** @param {string} name of a part of the range, such as "from" */
export function rangePart(name) {
  return currentQuery().get(ownParameter(name)) ?? "";
}

/** @param {boolean} isRange */
function entries(isRange) {
  const names = RANGE.map(ownParameter);
  return [...currentQuery()].filter(([name]) => names.includes(name) === isRange);
}

export function rangeParts() {
  return entries(true);
}

export function filters() {
  return entries(false);
}

function currentChoices() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {string} name */
export function choice(name) {
  return currentChoices().get(name) ?? "";
}

export function isOnOperations() {
  return currentChoices().has("operations");
}

/**
 * @param {URLSearchParams} parameters
 * @param {Record<string, string>} changes an empty value removes its parameter
 */
function changed(parameters, changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  return parameters;
}

/**
 * @param {URLSearchParams} query
 * @param {URLSearchParams} choices
 */
function urlFor(query, choices) {
  const url = new URL(location.href);
  url.search = String(query);
  url.hash = String(choices).replace(/^operations=/, "operations");
  return url.href;
}

/** @param {string} url */
function go(url) {
  if (url === urlFor(currentQuery(), currentChoices())) return;
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** @param {Record<string, string>} changes */
export function changeChoices(changes) {
  go(urlFor(currentQuery(), changed(currentChoices(), changes)));
}

/**
 * Other figures make other lists, so those go back to their first pages.
 * @param {URLSearchParams} query
 * @param {Record<string, string>} choices
 */
function changeQuery(query, choices = {}) {
  if (String(query) === String(currentQuery())) changeChoices(choices);
  else go(urlFor(query, changed(currentChoices(), { rows: "", budgets: "", ...choices })));
}

/** @param {Record<string, string>} range */
function withRange(range) {
  return changed(currentQuery(), Object.fromEntries(ownParameters(range)));
}

/** @param {Record<string, string>} range */
export function changeRange(range) {
  changeQuery(withRange(range));
}

/**
 * Puts the range that the page has picked into the URL, without loading anything.
 * @param {Record<string, string>} range
 */
export function settleRange(range) {
  history.replaceState(history.state, "", urlFor(withRange(range), currentChoices()));
}

/** From now on, the views in the browser's history are someone else's. */
export function disownViews() {
  sessionStorage.setItem("viewer", String(Math.random()));
}

/** Marks the view as this person's. If Back has led to another person's, it clears that first. */
export function claimView() {
  const viewer = sessionStorage.getItem("viewer") ?? "";
  const isForeign = history.state && history.state.viewer !== viewer;
  history.replaceState({ viewer }, "", isForeign ? "./" : location.href);
}

/** @param {string | null} value */
export function escapeValue(value) {
  return value === null ? "null" : value.replace(/[\\,]/g, "\\$&");
}

/** @param {string} list a filter's values, as in US,null */
export function valuesOf(list) {
  const values = list.match(/(\\.|[^,])+/g) ?? [];
  return values.map((value) => (value === "null" ? null : value.replace(/\\(.)/g, "$1")));
}

/**
 * @param {Record<string, string | null | undefined>} values by field; undefined lifts its filter
 */
export function showOnly(values) {
  const query = currentQuery();
  for (const [field, value] of Object.entries(values)) {
    query.delete(`${field}!`);
    changed(query, { [field]: value === undefined ? "" : escapeValue(value) });
  }
  changeQuery(query, { by: "" });
}

/**
 * @param {string} field
 * @param {string | null} value
 */
export function leaveOut(field, value) {
  const query = currentQuery();
  const values = new Set([...query.getAll(`${field}!`).flatMap(valuesOf), value]);
  changeQuery(changed(query, { [`${field}!`]: [...values].map(escapeValue).join() }));
}

/** @param {number} index among the filters */
export function removeFilter(index) {
  changeQuery(new URLSearchParams([...rangeParts(), ...filters().toSpliced(index, 1)]));
}
