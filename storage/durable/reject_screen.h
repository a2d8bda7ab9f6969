/* Finds the rejected rows that belong to an erased account or ad, so that the reject log doesn't
 * keep them. */
#pragma once

#include "storage/catalog/catalog.h"
#include "storage/model/reject.h"

/* It goes by the ids that the parser could read. Where those are lacking, as in a line that is cut
 * short, it searches the text, and may take another account's row for an erased one. */
bool reject_names_erased(const struct catalog *catalog, const struct logged_reject *reject);
