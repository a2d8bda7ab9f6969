// The two ways to take a query away: as CSV, and as a command.

import { call, curlFlags, messageOf, urlOf } from "./api.js";
import { make, notify } from "./dom.js";

/** @param {HTMLElement} button */
function urlBehind(button) {
  return new URL(button.parentElement?.dataset.url ?? "");
}

/**
 * @param {URL} url
 * @param {string} name
 */
async function download(url, name) {
  url.searchParams.set("format", "csv");
  try {
    const href = URL.createObjectURL(await (await call(url)).blob());
    make("a", { href, download: `${name.replaceAll(" ", "-")}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (failure) {
    notify(messageOf(failure), 10);
  }
}

/** @param {URL} url */
async function copyAsCurl(url) {
  const command = `curl ${curlFlags()}'${url.href.replaceAll("'", "%27")}'`;
  try {
    await navigator.clipboard.writeText(command);
    notify("Copied as a curl command.");
  } catch {
    prompt("Copy this command:", command); // only https and localhost have a clipboard
  }
}

/**
 * @param {string} name of what the query shows
 * @param {string} path
 * @param {Record<string, string>} parameters
 */
export function exportButtons(name, path, parameters) {
  const csv = make(
    "button",
    { ariaLabel: `CSV of ${name}`, onclick: () => download(urlBehind(csv), name) },
    "CSV",
  );
  const curl = make(
    "button",
    { ariaLabel: `Copy as curl: ${name}`, onclick: () => copyAsCurl(urlBehind(curl)) },
    "Copy as curl",
  );
  const buttons = make("span", { className: "exports" }, csv, curl);
  buttons.dataset.url = urlOf(path, parameters).href;
  return buttons;
}
