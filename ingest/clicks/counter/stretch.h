/* The records of the click log that one commit counts. Parsing and judging them is most of the
 * counter's work, so a long stretch is shared among the cores. */
#pragma once

#include "ingest/clicks/counter/increments.h"
#include "storage/base/threads/pool.h"

enum { MOST_SHARES = 8 };

/* Starts as {0}. */
struct stretch {
    LIST(struct stretch_record {
        struct buffer bytes;
        size_t clicks_before;
    })
    records;
    size_t bytes, clicks;
};

void stretch_free(struct stretch *stretch);
/* Takes over the record, even if it fails. */
bool stretch_add(struct stretch *stretch, struct buffer record, struct error *err);

/* Adds the clicks to `all`, in their order. `decisions` has a byte for each (history.h). The judge
 * of `all` must be the first of `judges`. `pool` may be NULL. */
bool stretch_count(const struct stretch *stretch, struct text decisions,
                   struct judge judges[MOST_SHARES], struct pool *pool, struct increments *all,
                   struct error *err);
