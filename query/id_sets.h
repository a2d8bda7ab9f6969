/* A query's filters on accounts, campaigns and ads, as sets of catalog ordinals. */
#pragma once

#include "query/filter.h"
#include "storage/catalog/catalog.h"

/* Starts as {0}, which allows everything. */
struct id_sets {
    roaring_bitmap_t *required[ID_KINDS], *excluded[ID_KINDS]; /* NULL where there is no filter */
};

/* Narrows the sets by those of the filters that are on ids. The caller calls id_sets_free even
 * after a failure. */
bool id_sets_narrow(struct id_sets *sets, const struct filters *filters,
                    const struct catalog *catalog, struct error *err);
void id_sets_free(struct id_sets *sets);

static inline bool id_sets_allow(const struct id_sets *sets, enum id_kind kind, uint32_t ordinal) {
    const roaring_bitmap_t *required = sets->required[kind], *excluded = sets->excluded[kind];
    return (!required || roaring_bitmap_contains(required, ordinal)) &&
           !(excluded && roaring_bitmap_contains(excluded, ordinal));
}

static inline bool id_sets_allow_key(const struct id_sets *sets, struct ad_key key) {
    return id_sets_allow(sets, ID_ACCOUNT, key.account) &&
           id_sets_allow(sets, ID_CAMPAIGN, key.campaign) && id_sets_allow(sets, ID_AD, key.ad);
}
