/* Cuts a plan into tasks, the units of work that threads share. A segment has a directory of its
 * ads, in pages of 256; a task is a few pages that may hold ids that the query asks for, and
 * their rows. This reads only each segment's summary, and counts what the scan will meet. */
#pragma once

#include "query/plan/plan.h"
#include "query/scan/id_filter.h"

/* Some directory pages of one of a segment's tables, and their rows. */
struct task {
    const struct read *read;
    bool in_rollup;
    uint32_t first_page, end_page;
};

/* About how much of a segment a query reads. */
struct extent {
    uint64_t pages, entries, rows;
};

/* The rest starts zeroed; the caller frees `list.items`. */
struct tasks {
    unsigned ranked_measure;
    uint32_t pages_by_width[65]; /* of their bound on that measure */
    LIST(struct task) list;
    uint64_t rows;                        /* of their pages, wanted or not */
    uint64_t sure_rows;                   /* of the pages that lie wholly inside a key range */
    struct extent latest;                 /* of the read that was added last */
    uint64_t entries;                     /* of their pages, at most */
    uint32_t most_codes[MOST_DIMENSIONS]; /* in any one segment */
    uint64_t all_codes[MOST_DIMENSIONS];
};

/* With `uses_rollups`, an account that the segment has rolled up is read from there instead. */
bool tasks_add(struct tasks *tasks, const struct read *read, const struct id_filter *ids,
               bool uses_rollups, struct error *err);
