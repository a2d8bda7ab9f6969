/* Parses counts, amounts and ids as programs and spreadsheets write them. Nothing passes through a
 * double, so no digit is lost.
 *
 * A function that returns text gives NULL on success. Otherwise it returns the rest of a sentence
 * that starts with the value, for the message that rejects the row. */
#pragma once

#include "storage/base/text/text.h"

/* 12, 12.0, 1.2E+3, 1,234 or 1 234, up to LARGEST_TOTAL. */
const char *count_parse(struct text text, bool from_csv, uint64_t *count);

/* Where a number was written. In the European style a point may mark thousands; the signs of it are
 * cells separated by ;, or a currency after the number. */
enum number_origin { FROM_JSON, FROM_CSV, FROM_EUROPEAN_CSV };

/* 69.80, 69,80, 1,234.5, 1.234,5 or 5E-3, times 10^`decimals`, which is at least 1. Further digits
 * are rounded half to even. */
const char *amount_parse(struct text text, unsigned decimals, enum number_origin origin,
                         uint64_t *amount);

/* Takes a currency sign or code off either end, as in $1.50, 69,80 € or EUR 5. */
struct text without_currency(struct text text);
/* Rewrites a number whose decimal mark is known to be `mark`, with a point for that and no marks of
 * thousands. `text` then lies in `room`. */
enum { LONGEST_MARKED_NUMBER = 64 };
const char *apply_decimal_mark(struct text *text, char mark, char room[LONGEST_MARKED_NUMBER]);

/* A sum as JSON writes it, times 10^`decimals`. False unless that is a whole number below 2^63. */
bool sum_parse(struct text text, unsigned decimals, uint64_t *sum);

/* Takes the ".0" off an id that has been through a float. Other text stays as it is. */
const char *id_tidy(struct text *text, bool from_csv);
