/* Point lookups in a segment. Clients send running totals, but segments hold rises: the amounts
 * by which a total grew. So a write must find what is stored under each of its keys, and
 * subtract it. If 7 is stored and a total of 10 arrives, the rise is 3. */
#pragma once

#include "storage/model/rows.h"
#include "storage/segment/segment.h"

/* Rows to look up in one segment after another. The rest starts zeroed. */
struct wanted {
    struct rows rows;               /* sorted and distinct, of one partition */
    const struct text_list *values; /* their codes are places in these */

    uint32_t smallest_ad;
    uint64_t slots, *hashes;
    uint32_t *by_slot, slot_starts[MOST_SLOTS + 1];
};

void wanted_free(struct wanted *wanted);

/* Lowers each row's measures by what `segment` holds under the same key, but not below 0. Once that
 * is done for every segment of their partition, totals have become rises. After a failure, the
 * measures of the rows in the segment's slots mean nothing. */
bool lookup_subtract(struct segment *segment, struct wanted *wanted, struct error *err);

bool lookup_has_ad(struct segment *segment, struct ad_key key, bool *found, struct error *err);
bool lookup_has_erased(struct segment *segment, struct erased_key erased, bool *found,
                       struct error *err);
/* Visits the key of each ad, until a visit fails. */
bool lookup_each_ad(struct segment *segment,
                    bool (*visit)(void *context, struct ad_key key, struct error *err),
                    void *context, struct error *err);
