// The form that picks the period, the time zone and the chart's granularity.

import { byId, make } from "./dom.js";
import { time, wholeDays } from "./format.js";
import { changeRange, rangePart } from "./view.js";

const form = /** @type {HTMLFormElement} */ (byId("controls"));
const [period, from, to, zone] = ["period", "from", "to", "tz"].map(
  (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name)),
);
const granularity = /** @type {HTMLInputElement} */ (byId("granularity"));

const NO_RANGE = { from: "", to: "", last: "", period: "" };

/** The range on show, from which "From and to" starts. */
let shown = { from: "", to: "" };

/**
 * A time keeps its offset, since it may be one that comes twice.
 * @param {{from: string, to: string, tz: string}} range
 */
export function rememberRange(range) {
  const typed = (/** @type {string} */ end) => time(end) + end.slice(19).replace("Z", "");
  shown = wholeDays(range) ?? { from: typed(range.from), to: typed(range.to) };
  zone.placeholder = range.tz;
}

/** An option's value is a parameter, such as last=1h. */
function applyPeriod() {
  const range = period.value ? Object.fromEntries([period.value.split("=")]) : shown;
  changeRange({ ...NO_RANGE, ...range, granularity: "" });
  showEnds(!period.value);
}

/** From and To are applied together, since a new From alone may lie after the old To. */
function applyEnds() {
  const [start, end] = [from, to].map((field) => field.value.trim());
  if (from.closest("[hidden]")) return;
  if (start) changeRange({ ...NO_RANGE, from: start, to: end });
  else if (rangePart("last")) changeRange({ to: end });
  else showControls(); // a range needs a start, so the boxes go back to the one on show
}

/** @param {boolean} areShown */
function showEnds(areShown) {
  for (const label of form.querySelectorAll(".ends")) label.toggleAttribute("hidden", !areShown);
}

export function setUpControls() {
  const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")];
  byId("zones").append(...zones.map((value) => make("option", { value })));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    applyEnds();
  });
  period.onchange = applyPeriod;
  zone.onchange = () => changeRange({ tz: zone.value.trim() });
  granularity.onchange = () => changeRange({ granularity: granularity.value });
  for (const end of [from, to])
    end.onblur = ({ relatedTarget }) =>
      relatedTarget === from || relatedTarget === to || applyEnds();
}

/**
 * A value that was typed into the URL gets an option of its own.
 * @param {HTMLInputElement} select
 * @param {string} value
 */
function select(select, value) {
  select.value = value;
  if (select.value === value) return;
  const text = value.replace("period=", "").replaceAll(/[=_]/g, " ");
  select.append(new Option(text[0].toUpperCase() + text.slice(1), value, false, true));
}

export function showControls() {
  const named = ["period", "last"].find(rangePart);
  select(period, named ? `${named}=${rangePart(named)}` : "");
  select(granularity, rangePart("granularity"));
  for (const field of [from, to, zone]) field.value = rangePart(field.name);
  showEnds(!named || Boolean(rangePart("to")));
}
