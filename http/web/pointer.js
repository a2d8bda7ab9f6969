// Keeps a click or a tap from being lost, or from acting twice, while the page changes under it.

const DOUBLE_TAP_MS = 600;
const DOUBLE_TAP_PIXELS = 24;
/** A tap's click comes a moment after the finger has lifted. */
const CLICK_DELAY_MS = 100;
/** A browser doesn't always say that a press has ended, as when a menu opens. */
const LONGEST_PRESS_MS = 5000;

/** @type {MouseEvent | undefined} the last click that changed the filters */
let acted;

/**
 * Wraps a handler that changes the filters. The second half of a double tap would land on whatever
 * has taken the target's place, so it is dropped.
 * @param {() => void} act
 */
export function singleTap(act) {
  return (/** @type {MouseEvent} */ event) => {
    event.stopPropagation();
    acted = event;
    act();
  };
}

/** @param {MouseEvent} event */
function dropSecondTap(event) {
  if (!acted || !event.detail || event.timeStamp - acted.timeStamp > DOUBLE_TAP_MS) return;
  if (Math.hypot(event.x - acted.x, event.y - acted.y) > DOUBLE_TAP_PIXELS) return;
  event.stopPropagation();
  event.preventDefault();
}

/**
 * Figures that are fading out can't be used. The attribute `inert` would also take the focus away.
 * @param {MouseEvent} event
 */
function dropIfBusy(event) {
  if (event.target instanceof Element && event.target.closest("[aria-busy=true]"))
    event.stopPropagation();
}

let pressEnds = 0;

/** Waits until no button or finger is down, so that what it is over stays there. */
export async function pointerAtRest() {
  while (performance.now() < pressEnds)
    await new Promise((resolve) => setTimeout(resolve, CLICK_DELAY_MS));
}

/**
 * @param {string} type of an event
 * @param {number} delayMs after which it lets the page change
 */
function holdAfter(type, delayMs) {
  addEventListener(type, () => {
    pressEnds = performance.now() + delayMs;
  });
}

export function watchPointer() {
  addEventListener("click", dropSecondTap, { capture: true });
  addEventListener("click", dropIfBusy, { capture: true });
  holdAfter("pointerdown", LONGEST_PRESS_MS);
  holdAfter("pointerup", CLICK_DELAY_MS);
  holdAfter("pointercancel", 0);
}
