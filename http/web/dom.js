// Builds and updates elements. Text only ever becomes text nodes, so stored text stays text.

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
 * Gives the style sheet a number to draw with.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {string} name
 * @param {number} value
 */
export function withVariable(element, name, value) {
  element.style.setProperty(`--${name}`, String(value));
  return element;
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The Content-Security-Policy forbids setting a style as an attribute.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
}

/**
 * @param {HTMLElement} parent
 * @param {ChildNode[]} children
 */
function patchChildren(parent, children) {
  for (const old of [...parent.childNodes].slice(children.length)) old.remove();
  for (const [i, fresh] of children.entries()) {
    const old = parent.childNodes[i];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old instanceof HTMLElement && fresh instanceof HTMLElement) {
      copyAttributes(old, fresh);
      patchChildren(old, [...fresh.childNodes]);
    } else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  }
}

/**
 * Makes the children look like `children`, and keeps the elements that are there. So a refresh
 * takes away neither a click, nor the focus, nor the place that a reader has scrolled to.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function fill(parent, children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const label = focused?.ariaLabel;
  patchChildren(parent, children);
  if (!focused) return;
  // A row may have moved, and the focus then follows it.
  const stops = /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("[aria-label]"));
  const isInPlace = focused.isConnected && focused.ariaLabel === label;
  const moved = isInPlace ? null : [...stops].find((stop) => stop.ariaLabel === label);
  (moved ?? (focused.isConnected ? null : parent))?.focus({ preventScroll: true });
}
