/* Numbers the ads that a query meets 0, 1, 2, ..., for when it groups by ad and they are a small
 * part of all there are. One account's ordinals are scattered over the whole catalog, and an array
 * of groups with a cell for each would be mostly empty, and far larger than the cache (bench:
 * reports).
 *
 * It is a bit for each ordinal. An ad's number is how many bits are set before its own. Read-only
 * once it is made, and then safe from any thread. */
#pragma once

#include "query/deadline.h"
#include "query/scan/tasks.h"

/* Starts as {0}, which leaves the ordinals as they are. */
struct ad_numbers {
    struct ad_word {
        uint32_t bits, set_before;
    } *words;
    uint32_t last_ordinal;
    uint32_t count, *ordinals; /* by number */
};

/* Numbers every ad in the tasks' pages. `ad_count` is the catalog's. The caller calls
 * ad_numbers_free even after a failure. */
bool ad_numbers_make(struct ad_numbers *numbers, const struct tasks *tasks, uint32_t ad_count,
                     struct deadline deadline, struct error *err);
void ad_numbers_free(struct ad_numbers *numbers);

/* Replaces the ordinals of one of those pages with their numbers. */
void ad_numbers_apply(const struct ad_numbers *numbers, uint32_t *ads, size_t count);
