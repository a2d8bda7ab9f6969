/* Parses JSON so that no number passes through a double, as jansson's own do. A number with a point
 * or an exponent is held as its text, in an array of one: 4.50 becomes ["4.50"]. */
#pragma once

#include "http/auth/json_text.h"
#include "storage/base/text/digits.h"

/* As json_loadb. `failure` may be NULL. */
json_t *exact_json_load(struct text text, size_t flags, json_error_t *failure);

/* A number as it was written, whether or not it is whole; `data` is NULL for any other value. */
struct text exact_json_digits(const json_t *value, char room[AMOUNT_BYTES]);
/* For a number that needn't be exact, such as a ratio. NaN for any other value. */
double exact_json_double(const json_t *value);
/* A number or its text, from 0 to 2^63 − 1 units of its last decimal, with no further digits but
 * zeros. */
bool exact_json_amount(const json_t *value, unsigned decimals, uint64_t *out);
/* What that reads back: a whole number, or else text. */
json_t *exact_json_of_amount(uint64_t value, unsigned decimals);
