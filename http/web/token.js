// The dialog that takes a token. Its box always opens empty.

import { getToken, setToken } from "./api.js";
import { byId } from "./dom.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("token-dialog"));
const box = /** @type {HTMLInputElement} */ (byId("token"));

/** @param {string} refusal why the server didn't take the token that it was sent */
export function askForToken(refusal = "") {
  byId("token-error").textContent = getToken() ? refusal : "";
  byId("forget-token").hidden = !getToken();
  if (!dialog.open) dialog.showModal();
}

/**
 * The accounts that a token names, read only to tell whether it is another person's.
 * @param {string} token
 * @returns {string | undefined} undefined if it is no token
 */
function accountsOf(token) {
  try {
    const claims = token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/");
    return JSON.stringify(JSON.parse(atob(claims)).accounts ?? []);
  } catch {
    return undefined;
  }
}

/**
 * @param {(isAnotherPerson: boolean) => void} onChange a first token or a renewed one is the same
 *   person's, so a link that they followed still holds
 */
export function setUpToken(onChange) {
  const use = (/** @type {string} */ token) => {
    const before = accountsOf(getToken());
    setToken(token);
    box.value = "";
    dialog.close();
    onChange(before !== undefined && before !== accountsOf(token));
  };
  byId("open-token").onclick = () => askForToken();
  byId("forget-token").onclick = () => use("");
  byId("token-form").addEventListener("submit", (event) => {
    event.preventDefault();
    use(box.value.trim().replace(/^Bearer /i, ""));
  });
  dialog.oncancel = () => {
    box.value = "";
  };
}
