// The token. It is kept only for this tab.

/** @param {string} token empty to forget it */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

export function getToken() {
  return sessionStorage.getItem("token") ?? "";
}

/**
 * What the token says of itself. That only decides what the page offers, since the server checks it.
 * @returns {{accounts?: unknown, scope?: string} | null} null if there is none, or it is no token
 */
export function tokenClaims() {
  try {
    return JSON.parse(atob(getToken().split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
  } catch {
    return null;
  }
}

/** Whether the token is an advertiser's, which can do nothing but read. */
export function onlyReads() {
  const claims = tokenClaims();
  return Boolean(claims) && !/admin|finalize|ingest/.test(claims?.scope ?? "");
}
