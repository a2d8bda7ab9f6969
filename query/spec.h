/* What to ask the engine for: the sums of every measure over a time range, by time bucket and by
 * group. It is plain data, and says nothing of how the sums are to be shown. In SQL, roughly:
 *
 *   SELECT bucket, groups..., sum(measure)... FROM source
 *   WHERE time IN range AND filters GROUP BY bucket, groups... */
#pragma once

#include "query/filter.h"
#include "query/plan/buckets.h"
#include "storage/snapshot/run.h"

/* Which rows to read. The stream is the live, provisional rows; a run is a batch recount. */
enum source_kind {
    SOURCE_BEST, /* committed final runs where there are any, and the stream elsewhere */
    SOURCE_STREAM,
    SOURCE_FINAL, /* committed final runs; a gap in them is an error */
    SOURCE_RUN,   /* the run named in `run`, whatever its state */
};

struct source {
    enum source_kind kind;
    char run[LONGEST_RUN_ID + 1];
    int64_t at; /* if not 0, the runs count as they stood at this instant */
    /* What retention has dropped is left out, and no error. Only for the best source, in one
     * bucket. */
    bool skips_expired;
};

/* The `size` groups that have the most of `measure`. */
struct top {
    unsigned size, measure;
};

struct query_spec {
    struct bucket_options time;
    struct filters filters;
    unsigned group_count, groups[MOST_FIELDS]; /* fields, each at most once */
    struct source source;
    /* A hint, unless its size is 0: only these groups are wanted, so the engine may leave out any
     * that can't be among them. It needs BY_TOTAL and exactly one group. Sums that were made with
     * it can be merged only if no group is in both. */
    struct top top;
    /* For sums that a later step makes fewer, and that aren't the reply itself: */
    uint64_t most_buckets; /* in place of the engine's limit, unless it is 0 */
    bool has_no_row_limit; /* only memory bounds the groups */
};

/* The place of `field` among the groups, or -1. */
static inline int spec_group_of(const struct query_spec *spec, unsigned field) {
    for (unsigned g = 0; g < spec->group_count; g++)
        if (spec->groups[g] == field) return (int)g;
    return -1;
}
