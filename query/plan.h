/* Decides which segments a query reads, and the bucket that each of their slots falls in. */
#pragma once

#include "query/buckets.h"
#include "storage/snapshot.h"

struct read {
    struct segment *segment; /* borrowed from the snapshot */
    uint64_t slots;          /* those to read; never none */
    uint32_t buckets[MOST_SLOTS];
    bool one_bucket; /* all the slots fall in the same, which buckets[0] then is too */
};

/* Starts as {0}. */
struct plan {
    LIST(struct read) reads;
};

bool plan_make(struct plan *plan, const struct snapshot *snapshot, const struct buckets *buckets,
               struct error *err);
void plan_free(struct plan *plan);
