/* Parses counts and ids as programs and spreadsheets write them. Nothing passes through a double,
 * so no digit is lost.
 *
 * Each function returns NULL on success. Otherwise it returns the rest of a sentence that starts
 * with the value, for the message that rejects the row. */
#pragma once

#include "storage/base/text/text.h"

/* 12, 12.0, 1.2E+3, 1,234 or 1 234, up to LARGEST_TOTAL. */
const char *count_parse(struct text text, bool from_csv, uint64_t *count);

/* Takes the ".0" off an id that has been through a float. Other text stays as it is. */
const char *id_tidy(struct text *text, bool from_csv);
