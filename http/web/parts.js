// The parts that both pages are made of: cards, tables, pagers and notices.

import { messageOf } from "./api.js";
import { byId, make } from "./dom.js";
import { count } from "./format.js";
import { changeChoices, choice } from "./view.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {string} title
 * @param {Child[]} beside the title
 */
export function heading(title, ...beside) {
  return make("div", { className: "heading" }, make("h2", {}, title), ...beside);
}

/**
 * @param {string} title
 * @param {Child} beside the title
 * @param {Child[]} body
 */
export function card(title, beside, ...body) {
  return make("section", { className: "card" }, heading(title, beside), ...body);
}

/** @param {string} text */
export function note(text) {
  return make("p", { className: "muted" }, text);
}

/** @param {unknown} failure */
export function failureNote(failure) {
  return make("p", { className: "error" }, messageOf(failure));
}

/** @param {string} message */
export function warningNote(message) {
  return make("p", { className: "warning" }, messageOf(message));
}

/**
 * @param {string} text
 * @param {"" | "good" | "caution" | "bad"} tone
 */
export function badge(text, tone = "") {
  return make("span", { className: `badge ${tone}` }, text);
}

/**
 * @param {boolean} isFinal
 * @param {boolean} hasFinal some of it is
 */
export function statusBadge(isFinal, hasFinal) {
  return isFinal ? badge("Final", "good") : badge(hasFinal ? "Partly final" : "Provisional");
}

/**
 * @param {string} name
 * @param {HTMLElement[]} parts of a table
 */
export function scroller(name, ...parts) {
  const properties = { className: "scroller", tabIndex: 0, role: "region", ariaLabel: name };
  return make("div", properties, make("table", {}, ...parts));
}

/**
 * @param {string} name
 * @param {[string, ("number" | "prose")?][]} columns each heading, and its kind
 * @param {Child[][]} rows
 */
export function table(name, columns, rows) {
  const line = (/** @type {"th" | "td"} */ tag, /** @type {Child[]} */ cells) =>
    make("tr", {}, ...cells.map((cell, i) => make(tag, { className: columns[i][1] ?? "" }, cell)));
  const titles = columns.map(([title]) => title);
  const body = make("tbody", {}, ...rows.map((cells) => line("td", cells)));
  return scroller(name, make("thead", {}, line("th", titles)), body);
}

/** One list's pages. The page on show is kept in the URL, under the list's name. */
export class Pages {
  /**
   * @param {string} name of the list, such as "budgets"
   * @param {number} size
   */
  constructor(name, size) {
    this.name = name;
    this.size = size;
  }

  /**
   * The number of items before the page. A page past the end stands for the last.
   * @param {number} total
   */
  offset(total = Number.MAX_SAFE_INTEGER) {
    const asked = Number.parseInt(choice(this.name), 10) || 1;
    return this.size * Math.max(0, Math.min(asked, Math.ceil(total / this.size)) - 1);
  }

  /**
   * @template T
   * @param {T[]} items
   */
  slice(items) {
    return items.slice(this.offset(items.length), this.offset(items.length) + this.size);
  }

  /**
   * @param {number} total or, unless it `isExact`, as many as are known
   */
  buttons(total, isExact = true) {
    if (total <= this.size) return make("div", { hidden: true });
    const offset = this.offset(total);
    const end = Math.min(offset + this.size, total);
    const button = (/** @type {string} */ word, /** @type {number} */ page, isOff = false) => {
      const onclick = () => isOff || changeChoices({ [this.name]: page > 1 ? String(page) : "" });
      const ariaLabel = `${word} page of ${this.name}`;
      return make("button", { ariaLabel, ariaDisabled: String(isOff), onclick }, word);
    };
    const page = offset / this.size + 1;
    return make(
      "div",
      { className: "pager" },
      note(`${count(offset + 1)}–${count(end)}${isExact ? ` of ${count(total)}` : ""}`),
      button("Previous", page - 1, offset === 0),
      button("Next", page + 1, end === total),
    );
  }
}

let noticeTimer = 0;

/** @param {string} text */
export function notify(text, seconds = 5) {
  byId("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId("notice").replaceChildren(), 1000 * seconds);
}
