// What is shown. It lives in the page's URL, as the API's own parameters.

const RANGE = ["from", "to", "last", "granularity", "tz"];
const SET_BY_THE_PAGE = ["groupBy", "group_by", "by", "n", "sort", "format", "ids"];
const MINUTES = { m: 1, h: 60, d: 1440 };

export function currentView() {
  const view = new URLSearchParams(location.search);
  for (const name of SET_BY_THE_PAGE) view.delete(name);
  return view;
}

/** @param {Record<string, string>} changes an empty value removes its parameter */
export function changeView(changes, { replaces = false } = {}) {
  const view = currentView();
  for (const [name, value] of Object.entries(changes)) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  if (String(view) === String(currentView())) return;
  history[replaces ? "replaceState" : "pushState"](null, "", `?${view}${location.hash}`);
  if (!replaces) dispatchEvent(new PopStateEvent("popstate"));
}

/** @param {URLSearchParams} view */
export function filtersOf(view) {
  return [...view].filter(([name]) => !RANGE.includes(name));
}

/** @param {string | null} value */
function escapeValue(value) {
  return value === null ? "null" : value.replace(/[\\,]/g, "\\$&");
}

/**
 * @param {string} field
 * @param {string | null} value
 */
export function showOnly(field, value) {
  changeView({ [field]: escapeValue(value) });
}

/**
 * @param {string} field
 * @param {string | null} value
 */
export function leaveOut(field, value) {
  const others = currentView().get(`${field}!`);
  changeView({ [`${field}!`]: (others ? `${others},` : "") + escapeValue(value) });
}

/** @param {URLSearchParams} view */
function roughMinutes(view) {
  const [, amount, unit] = /^(\d+)([mhd])$/.exec(view.get("last") ?? "") ?? [];
  if (amount) return Number(amount) * MINUTES[/** @type {"m" | "h" | "d"} */ (unit)];
  const [from, to] = [view.get("from") ?? "", view.get("to") ?? ""];
  const end = to ? Date.parse(to) + (to.includes(":") ? 0 : 86_400_000) : Date.now();
  return (end - Date.parse(from)) / 60_000;
}

/**
 * The one that was asked for, or one that gives a chart up to a few hundred bars.
 * @param {URLSearchParams} view
 */
export function granularityOf(view) {
  const minutes = roughMinutes(view);
  const fitting =
    minutes <= 360
      ? "minute"
      : minutes <= 8 * 1440
        ? "hour"
        : minutes > 400 * 1440
          ? "month"
          : "day";
  return view.get("granularity") ?? fitting;
}
