// Wires the page together.

import { setUpControls, showControls } from "./controls.js";
import { byId } from "./dom.js";
import { showFilters } from "./filters.js";
import { hideFigures, setUpLive, showView } from "./live.js";
import { watchPointer } from "./pointer.js";
import { clearSearch, setUpSearch } from "./search.js";
import { askForToken, setUpToken } from "./token.js";
import { isOnOperations } from "./view.js";

function navigate() {
  const isReport = !isOnOperations();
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
  if (isAnotherPerson) return location.replace("./");
  hideFigures();
  clearSearch();
  navigate();
}

watchPointer();
setUpControls();
setUpSearch();
setUpToken(changeToken);
setUpLive(askForToken);
addEventListener("popstate", navigate);
navigate();
