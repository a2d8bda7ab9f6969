// Calls the server. The token goes in a header, and is kept only for this tab.

/**
 * @typedef {number | bigint | `${number}`} Sum not a number if that would lose digits
 * @typedef {{name: string, decimals: number, money: boolean | null}} MeasureColumn
 * @typedef {{dimensions: string[], columns?: {measures: MeasureColumn[]}}} Schema
 * @typedef {{valid: number, invalid: number} & Record<string, Sum>} Measures
 * @typedef {Measures & {bucket: string, status: string}} Bucket
 * @typedef {{code: string, message: string}} Warning
 * @typedef {{from: string, to: string, asOf: string | null, status: string, granularity: string,
 *   series: Bucket[], totals: Measures, warnings?: Warning[]}} Clicks
 */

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

/** @param {string} token empty to forget it */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

export function getToken() {
  return sessionStorage.getItem("token") ?? "";
}

/**
 * @param {string} path
 * @param {URLSearchParams | Record<string, string>} parameters
 */
export function urlOf(path, parameters = {}) {
  const url = new URL(`v1/${path}`, location.href);
  url.search = String(new URLSearchParams(parameters));
  return url;
}

/** @param {URL} url */
export async function call(url) {
  const headers = new Headers();
  if (/[^!-~]/.test(getToken())) throw new ApiError(401, "That is not a token.");
  if (getToken()) headers.set("Authorization", `Bearer ${getToken()}`);
  const response = await fetch(url, { headers, cache: "no-store" }).catch(() => {
    throw new ApiError(0, "The server can't be reached.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  throw new ApiError(
    response.status,
    reply?.error?.message ?? `The server answered ${response.status}.`,
  );
}

/**
 * A sum may have more digits than a number holds exactly. A whole one then becomes a bigint, and
 * one with decimals stays text, which Intl formats exactly.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  const source = context?.source ?? "";
  if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
  return /^-?\d{10,}\.\d{1,6}$/.test(source) ? source : value;
}

/**
 * @param {string} path
 * @param {URLSearchParams | Record<string, string>} parameters
 * @returns {Promise<any>}
 */
export async function get(path, parameters = {}) {
  return JSON.parse(await (await call(urlOf(path, parameters))).text(), keepDigits);
}

/** @param {unknown} failure */
export function messageOf(failure) {
  return failure instanceof Error ? failure.message : String(failure);
}

/** For a command that is shown. The token itself stays out of it. */
export function curlFlags() {
  return getToken() ? '-H "Authorization: Bearer $CLICKROLL_TOKEN" ' : "";
}
