/* A query's filters on accounts, campaigns and ads, translated to catalog ordinals. A segment is
 * sorted by those ids, and has a directory with an entry for each ad. So these filters become
 * key ranges in the directory, and never look at a row. */
#pragma once

#include "query/id_sets.h"
#include "storage/segment/format/open_segment.h"

/* Both ends are included. */
struct key_range {
    struct ad_key first, last;
};

/* Read-only once it is made, and then safe from any thread. */
struct id_filter {
    bool passes_all;
    /* Sorted, and disjoint or equal; every entry that passes is in one. This is what makes an
     * account, a campaign or an ad a narrow slice of a segment. */
    LIST(struct key_range) ranges;
    struct id_sets sets;   /* what the ranges leave to be checked */
    roaring_bitmap_t *ads; /* if not NULL, no other ad passes */
};

/* `only_ads`, which it takes over, narrows it further unless it is NULL. The caller calls
 * id_filter_free even after a failure. */
bool id_filter_make(struct id_filter *filter, const struct filters *filters,
                    roaring_bitmap_t *only_ads, const struct catalog *catalog, struct error *err);
void id_filter_free(struct id_filter *filter);

bool id_filter_passes(const struct id_filter *filter, struct ad_key key);
/* The entries of `page` that pass. */
struct bits id_filter_entries(const struct id_filter *filter, const struct directory_page *page);
/* False if the summary alone shows that none of a page's entries passes (bench: throughput). */
bool id_filter_may_want(const struct id_filter *filter, const struct table *table, uint32_t page);
