/* The accounts that a caller may see. It remembers which catalog ordinals they have, so that a
 * query needn't look up thousands of ids (bench: throughput). */
#pragma once

#include "storage/base/interner.h"
#include "storage/catalog/catalog.h"

#include <pthread.h>
#include <roaring/roaring.h>

/* The owner fills `ids` before the set is first used. It is then safe from any thread, and must
 * always be used with the same catalog. */
struct account_set {
    struct interner ids;
    pthread_mutex_t lock;       /* for the fields below */
    roaring_bitmap_t *ordinals; /* those below `checked` that are in the set; NULL at first */
    uint32_t checked;
};

#define ACCOUNT_SET_EMPTY ((struct account_set){.lock = PTHREAD_MUTEX_INITIALIZER})

/* The ordinals of those accounts that the catalog has by now. The caller frees the bitmap. */
bool account_set_ordinals(struct account_set *set, const struct catalog *catalog,
                          roaring_bitmap_t **out, struct error *err);
void account_set_free(struct account_set *set);
