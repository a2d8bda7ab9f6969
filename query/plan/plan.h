/* The planner: decides which segments a query reads.
 *
 * Each bucket is cut into pieces. A piece has one source, the stream or a run, and uses the
 * coarsest tier that fits it. For example, one bucket from 22:30 on Monday to the end of Tuesday
 * (UTC) is 30 minutes, one hour and one day. The pieces then choose segments.
 *
 * The plan is a list of reads: a segment, which of its time slots to take, and the bucket that
 * each falls in. So the scan knows nothing of tiers, time zones or sources. */
#pragma once

#include "query/spec.h"
#include "storage/base/warning.h"
#include "storage/snapshot/snapshot.h"

struct read {
    struct segment *segment; /* borrowed from the snapshot */
    uint64_t slots;          /* those to read; never none */
    unsigned slot_count;
    uint64_t rows; /* about how many those have */
    /* A slot's bucket is `first_bucket` + its offset. */
    uint32_t first_bucket;
    uint8_t bucket_offsets[MOST_SLOTS];
    bool one_bucket; /* all the slots fall in `first_bucket` */
    bool is_merged_day;
};

struct plan_options {
    const struct snapshot *snapshot;
    const struct buckets *buckets;
    const struct source *source;
    const struct zone *zone; /* for messages */
    size_t most_reads;       /* past this, ERR_WOULD_BLOCK */
};

/* Starts as {0}. */
struct plan {
    LIST(struct read) reads;
    LIST(const struct run *) runs; /* those that it reads, in order of staging */
    uint64_t rows;                 /* about how many the reads take, in all */
    bool *final;                   /* by bucket */
    struct warnings warnings;
};

/* Fails with ERR_EXPIRED, ERR_NOT_FINAL, ERR_UNAVAILABLE or ERR_NOT_FOUND if the source can't
 * answer. */
bool plan_make(struct plan *plan, const struct plan_options *options, struct error *err);
void plan_free(struct plan *plan);
