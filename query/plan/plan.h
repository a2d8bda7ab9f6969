/* Decides what a query reads. Each bucket is cut into pieces, each with a source (the stream or a
 * run) and the coarsest tier that fits; the pieces then choose segments, and a bucket for each of
 * their slots. The scan knows nothing of tiers or finality. */
#pragma once

#include "query/spec.h"
#include "storage/base/warning.h"
#include "storage/snapshot/snapshot.h"

struct read {
    struct segment *segment; /* borrowed from the snapshot */
    uint64_t slots;          /* those to read; never none */
    unsigned slot_count;
    uint64_t rows; /* about how many those have */
    uint32_t buckets[MOST_SLOTS];
    bool one_bucket; /* all the slots fall in the same, which buckets[0] then is too */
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
