// The form that picks what to show, and the chips of the filters in force.

import { byId, fill, make } from "./dom.js";
import { time } from "./format.js";
import { changeView, currentView, filtersOf } from "./view.js";

const form = /** @type {HTMLFormElement} */ (byId("controls"));
const fields = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);

const ends = fields.filter((field) => ["from", "to"].includes(field.name));

/** The range on show, from which "From and to" starts. */
let shown = { from: "", to: "" };

/** @param {{from: string, to: string}} range */
export function rememberRange(range) {
  shown = { from: time(range.from), to: time(range.to) };
}

/** @param {HTMLInputElement} field */
function apply(field) {
  const value = field.value.trim();
  if (field.name !== "last") changeView({ [field.name]: value });
  else changeView({ ...(value ? { from: "", to: "" } : shown), last: value, granularity: "" });
}

/** Together, so that a range can be moved past its own end. */
function applyEnds() {
  const [from, to] = ends.map((field) => field.value.trim());
  if (from) changeView({ from, to, last: "" });
}

export function setUpControls() {
  byId("zones").append(
    ...["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => make("option", { value })),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!currentView().has("last")) applyEnds();
  });
  for (const field of fields) {
    if (!ends.includes(field)) field.addEventListener("change", () => apply(field));
  }
  for (const field of ends) {
    field.addEventListener(
      "blur",
      (event) => ends.some((end) => end === event.relatedTarget) || applyEnds(),
    );
  }
}

/** @param {[string, string]} filter */
function chip([name, value]) {
  const words = `${name.replace("!", "")} ${name.endsWith("!") ? "is not" : "is"} ${value}`;
  const remove = () => {
    changeView({ [name]: "" });
    fields[0].focus({ preventScroll: true });
  };
  return make(
    "li",
    {},
    make("button", { ariaLabel: `Remove the filter: ${words}`, onclick: remove }, `${words} ×`),
  );
}

/** @param {URLSearchParams} view */
export function showControls(view) {
  for (const field of fields) {
    const value = view.get(field.name) ?? "";
    field.value = value;
    if (field.value !== value) field.append(new Option(value, value, false, true));
  }
  for (const label of form.querySelectorAll(".custom"))
    label.toggleAttribute("hidden", view.has("last") && !view.has("to"));
  fill(byId("filters"), filtersOf(view).map(chip));
}
