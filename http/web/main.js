// Wires the page together.

import { setUpControls, showControls } from "./controls.js";
import { byId } from "./dom.js";
import { showFilters } from "./filters.js";
import { hideFigures, setUpLive, showView } from "./live.js";
import { watchPointer } from "./pointer.js";
import { clearSearch, setUpSearch } from "./search.js";
import { setUpToken } from "./sign_in.js";
import { onlyReads } from "./token.js";
import { claimView, disownViews, isOnOperations } from "./view.js";

function navigate() {
  claimView();
  const isReport = !isOnOperations();
  byId("to-operations").hidden = isReport && onlyReads();
  byId("to-report").ariaCurrent = isReport ? "page" : null;
  byId("to-operations").ariaCurrent = isReport ? null : "page";
  byId("report").hidden = !isReport;
  byId("empty").hidden = true;
  byId("operations").hidden ||= isReport;
  showControls();
  showFilters();
  showView();
}

/** @param {boolean} isAnotherPerson */
function changeToken(isAnotherPerson) {
  // A new page holds nothing of the last person's: no figure, name or filter.
  if (isAnotherPerson) {
    disownViews();
    return location.reload();
  }
  hideFigures();
  clearSearch();
  navigate();
}

watchPointer();
setUpControls();
setUpSearch();
setUpToken(changeToken);
setUpLive();
addEventListener("popstate", navigate);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
navigate();
