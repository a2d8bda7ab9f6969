/* The in-memory table of a rollup's aggregate step: it sums the clicks of one partition by ad, time
 * window and dimensions, and writes the sums as JSON Lines that a server can load. */
#pragma once

#include "ingest/clicks/rollup/owners.h"
#include "storage/model/sort.h"

/* The first must be set; the rest starts zeroed. */
struct key_table {
    const struct rollup *rollup;

    struct owners owners;
    struct interner values; /* a click's dimensions, still packed */
    size_t value_bytes;
    struct rows rows;
    struct sorter sorter;
};

/* Counts the click if `range` holds its key, and notes its owner in any case. Fails with
 * ERR_TOO_LARGE rather than hold much more than `most_bytes`. */
bool key_table_add(struct key_table *table, struct text body, struct hash_range range,
                   size_t most_bytes, struct error *err);
/* Writes the lines in order of ad, time and dimensions, a few at a time. */
bool key_table_write(struct key_table *table, rollup_sink *sink, void *context, struct error *err);
/* Leaves it empty, and fit for use again. */
void key_table_free(struct key_table *table);
