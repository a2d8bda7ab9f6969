// Calls the server. The token goes in a header.

import { getToken } from "./token.js";

/**
 * @typedef {number | `${number}`} Sum text if a number would lose digits
 * @typedef {Record<string, string> | string[][]} Query
 * @typedef {{code: string, message: string}} Warning
 * @typedef {Record<string, any>} Row of a reply, whose fields depend on the server's config
 * @typedef {{from: string, to: string, tz: string, asOf: string | null, status: string,
 *   granularity: string, series: Row[], matched: number, totals: Row, warnings?: Warning[],
 *   runs: string[], previous?: {from: string, to: string}}} Clicks
 */

/** A little longer than the server lets a query run, unless its config says otherwise. */
const TIMEOUT_SECONDS = 35;
const KEPT_MS = 60_000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no reply
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} failure */
export function statusOf(failure) {
  return failure instanceof ApiError ? failure.status : 0;
}

/** @param {unknown} failure */
export function messageOf(failure) {
  const text = failure instanceof Error ? failure.message : String(failure);
  return text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");
}

/** @type {Map<string, {reply: any, until: number}>} by token and URL */
const kept = new Map();

let clockLeadMs = 0;

/** The server's time, to the second. The browser's own clock may be wrong. */
export function serverNow() {
  return Date.now() + clockLeadMs;
}

/**
 * @param {string} path
 * @param {Query} query
 */
export function urlOf(path, query = {}) {
  const url = new URL(`v1/${path}`, location.href);
  url.search = String(new URLSearchParams(query));
  return url;
}

/**
 * A number holds 15 digits exactly, so a longer sum stays text, which Intl formats exactly.
 * @param {string} json
 */
function parseExactly(json) {
  const quoted = json.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?[1-9][\d.]{15,}$/.test(token) ? `"${token}"` : token,
  );
  return JSON.parse(quoted);
}

/**
 * @param {URL} url
 * @param {AbortSignal} signal
 */
async function exchange(url, signal) {
  const token = getToken();
  if (/[^!-~]/.test(token)) throw new ApiError(401, "That is not a token.");
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), 1000 * TIMEOUT_SECONDS);
  try {
    const response = await fetch(url, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      cache: "no-store",
      signal: AbortSignal.any([signal, deadline.signal]),
    });
    const sent = Date.parse(response.headers.get("Date") ?? "");
    if (sent) clockLeadMs = sent - Date.now();
    return { response, text: await response.text() };
  } catch {
    const cause = deadline.signal.aborted
      ? `hasn't answered for ${TIMEOUT_SECONDS} seconds`
      : "can't be reached";
    throw new ApiError(0, `The server ${cause}.`);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function get(path, query, signal) {
  const { response, text } = await exchange(urlOf(path, query), signal);
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const reply = isJson ? parseExactly(text) : null;
  if (response.ok && reply) return reply;
  const message = reply?.error?.message ?? `The server answered ${response.status}.`;
  throw new ApiError(response.status, message);
}

/**
 * As get, for what seldom changes: a reply is used again for a minute.
 * @type {typeof get}
 */
export async function getSeldom(path, query, signal) {
  for (const [key, { until }] of kept) if (until < Date.now()) kept.delete(key);
  const key = `${getToken()} ${urlOf(path, query)}`;
  const reply = kept.get(key)?.reply ?? (await get(path, query, signal));
  if (!kept.has(key) && !signal.aborted) kept.set(key, { reply, until: Date.now() + KEPT_MS });
  return reply;
}

/**
 * Lets one card fail alone.
 * @template T
 * @param {Promise<T>} promise
 * @returns {Promise<T | ApiError>}
 */
export function orFailure(promise) {
  return promise.catch((failure) => {
    if (statusOf(failure) && statusOf(failure) !== 401) return failure;
    throw failure;
  });
}

/**
 * The token itself stays out of the command.
 * @param {URL} url
 */
export function curlCommand(url, flags = "") {
  const header = getToken() ? '-H "Authorization: Bearer $CLICKROLL_TOKEN" ' : "";
  return `curl ${header}${flags}'${url.href.replaceAll("'", "%27")}'`;
}
