/* A query's WHERE clause: conditions of the form `field IN (values)` or `field NOT IN (values)`,
 * all of which must hold. */
#pragma once

#include "query/field.h"
#include "storage/base/interner.h"

#include <roaring/roaring.h>

struct filter {
    unsigned field;
    bool negated;
    struct interner values;           /* in the field's letter case; null is the empty text */
    const roaring_bitmap_t *ordinals; /* if not NULL, ids from the catalog in place of `values` */
};

/* Starts as {0}. */
struct filters {
    struct filter *items;
    size_t count, capacity;
};

/* Appends a filter that has no values yet. It stays valid until the next is added. NULL with
 * ERR_NOMEM. */
struct filter *filters_add(struct filters *filters, unsigned field, bool negated,
                           struct error *err);
/* Requires one id, exactly as it is written. Fails with ERR_INVALID if it can't be an id. */
bool filters_require_id(struct filters *filters, enum id_kind kind, struct text id,
                        struct error *err);
/* Appends filters that stay `from`'s. The caller then frees only the items. */
bool filters_borrow(struct filters *filters, const struct filters *from, struct error *err);
void filters_free(struct filters *filters);
