// The dialog that takes a token. Its box always opens empty.

import { byId } from "./dom.js";
import { getToken, setToken, tokenClaims } from "./token.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("token-dialog"));
const box = /** @type {HTMLInputElement} */ (byId("token"));

/** @param {string} refusal why the server didn't take the token that it was sent */
export function askForToken(refusal = "") {
  byId("token-error").textContent = getToken() ? refusal : "";
  byId("forget-token").hidden = !getToken();
  if (!dialog.open) dialog.showModal();
}

/** Tells one person's tokens from another's. It is empty if there is no token. */
function accountsOfToken() {
  const claims = tokenClaims();
  return claims ? JSON.stringify(claims.accounts ?? []) : "";
}

/**
 * @param {(isAnotherPerson: boolean) => void} onChange a first token or a renewed one is the same
 *   person's, so a link that they followed still holds
 */
export function setUpToken(onChange) {
  const use = (/** @type {string} */ token) => {
    const before = accountsOfToken();
    setToken(token);
    box.value = "";
    dialog.close();
    onChange(before !== "" && before !== accountsOfToken());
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
