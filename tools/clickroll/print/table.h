/* Prints JSON objects as a table for people. Their numbers are as http/api/request/exact_json.h has
 * them.
 */
#pragma once

#include "storage/base/error.h"

#include <jansson.h>

/* One line for each object in `rows`, under the keys of the first. A missing key is left blank. */
bool table_print(json_t *rows, struct error *err);

/* Prints a table of any length, in batches. A later batch may widen a column. Starts as {0}. */
struct table_printer {
    json_t *waiting; /* rows that aren't printed yet */
    json_t *first;   /* the row whose keys are the headings */
    struct table_column *columns;
};

/* Takes over `row`. A NULL one fails with ERR_NOMEM. */
bool table_add(struct table_printer *table, json_t *row, struct error *err);
/* Prints the rows that are waiting. */
bool table_flush(struct table_printer *table, struct error *err);
void table_free(struct table_printer *table);
