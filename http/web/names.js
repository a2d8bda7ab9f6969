// Looks up the name of an account, a campaign or an ad, where a reply doesn't bring it along.

import { getSeldom } from "./api.js";
import { ownField, ownParameters } from "./schema.js";
import { escapeValue } from "./view.js";

/**
 * @param {string} kind
 * @param {string} id
 * @param {string | null} accounts a filter's list of those to look in, or null for all
 * @param {AbortSignal} signal
 * @returns {Promise<string | null>} null if it has no name, or several accounts have that id
 */
export async function nameOf(kind, id, accounts, signal) {
  if (kind === "ad") {
    const path = `ads/${encodeURIComponent(id)}/counts`;
    return (await getSeldom(path, ownParameters({ names: "true" }), signal))[ownField("ad_name")];
  }
  const query = {
    ...(accounts ? { account: accounts } : {}),
    kind,
    [kind]: escapeValue(id),
    n: "2",
  };
  const { profiles } = await getSeldom("profiles", query, signal);
  return profiles.length === 1 ? profiles[0].name : null;
}
