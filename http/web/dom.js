// Builds the page. Text only ever becomes text nodes, so stored text stays text.

/** @typedef {Node | string} Child */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Replaces the children, unless nothing would change. The focus and scrolling stay, so that a live
 * refresh doesn't get in a reader's way.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function fill(parent, children) {
  const old = [...parent.children];
  if (old.length === children.length && old.every((child, i) => child.isEqualNode(children[i])))
    return;
  const focused = parent.contains(document.activeElement)
    ? document.activeElement?.ariaLabel
    : null;
  const scrolled = [...parent.querySelectorAll(".scroller")].map((box) => [
    box.scrollLeft,
    box.scrollTop,
  ]);
  parent.replaceChildren(...children);
  for (const [i, box] of parent.querySelectorAll(".scroller").entries()) {
    box.scrollTo(scrolled[i]?.[0] ?? 0, scrolled[i]?.[1] ?? 0);
  }
  const stops = /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("[aria-label]"));
  [...stops].find((stop) => stop.ariaLabel === focused)?.focus({ preventScroll: true });
}

/**
 * @param {string} title
 * @param {Child} beside the title
 * @param {Child[]} body
 */
export function card(title, beside, ...body) {
  const heading = make("div", { className: "heading" }, make("h2", {}, title), beside);
  return make("section", { className: "card" }, heading, ...body);
}

/**
 * @param {string} name
 * @param {string} value
 */
export function tile(name, value, className = "") {
  return make("div", {}, make("dt", {}, name), make("dd", { className }, value));
}

/**
 * @param {string} name
 * @param {Record<string, "" | "number" | "prose">} columns each heading, and its kind
 * @param {Child[][]} rows
 */
export function table(name, columns, rows) {
  const kinds = Object.values(columns);
  const line = (/** @type {"th" | "td"} */ tag, /** @type {Child[]} */ cells) =>
    make("tr", {}, ...cells.map((cell, i) => make(tag, { className: kinds[i] }, cell)));
  const head = make("thead", {}, line("th", Object.keys(columns)));
  const body = make("tbody", {}, ...rows.map((cells) => line("td", cells)));
  return make(
    "div",
    { className: "scroller", tabIndex: 0, role: "region", ariaLabel: name },
    make("table", {}, head, body),
  );
}

/** @param {string} text */
export function note(text) {
  return make("p", { className: "muted" }, text);
}

let noticeTimer = 0;

/** @param {string} text */
export function notify(text, seconds = 3) {
  byId("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId("notice").replaceChildren(), 1000 * seconds);
}
