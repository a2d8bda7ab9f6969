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
};

/* The `size` groups that have the most of `measure`. */
struct top {
    unsigned size, measure;
};

struct query_spec {
    struct span range;
    const struct zone *zone; /* in which hours and days are cut */
    enum granularity granularity;
    struct filters filters;
    unsigned group_count, groups[MOST_FIELDS]; /* fields, each at most once */
    struct source source;
    /* A hint, unless its size is 0: only these groups are wanted, so the engine may leave out any
     * that can't be among them. It needs BY_TOTAL and exactly one group. Sums that were made with
     * it can be merged only if no group is in both. */
    struct top top;
};
