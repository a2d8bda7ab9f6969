/* Filters as a request states them: country=US,CA or country!=null. */
#pragma once

#include "query/field.h"
#include "query/parameters.h"
#include "storage/base/interner.h"

struct filter {
    unsigned field;
    bool negated;
    struct interner values; /* in the case in which they are read; null is the empty text */
};

/* All must hold. Starts as {0}. */
struct filters {
    struct filter *items;
    size_t count, capacity;
};

/* Takes those parameters that are filters. */
bool filters_take(struct filters *filters, const struct schema *schema,
                  struct parameters *parameters, struct error *err);
/* From a query string that holds filters and nothing else, as a named filter does. */
bool filters_parse(struct filters *filters, const struct schema *schema, struct text query_string,
                   struct error *err);
/* Requires one id, exactly as it is written. */
bool filters_require_id(struct filters *filters, enum id_kind kind, struct text id,
                        struct error *err);
void filters_free(struct filters *filters);
