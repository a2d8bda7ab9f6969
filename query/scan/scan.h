/* Runs a plan: cuts it into tasks, shares them among threads, and adds up their groups. */
#pragma once

#include "query/scan/scanner.h"
#include "storage/base/threads/pool.h"

struct scan_options {
    const struct query *query;
    const struct schema *schema;
    const struct catalog *catalog;
    const struct plan *plan;
    size_t bucket_count;
    uint64_t most_groups;
    struct allowance *allowance;
    int64_t deadline_ms;
    struct pool *helpers;
    bool quick; /* fail with ERR_WOULD_BLOCK rather than wait for the disk, or take long */
};

/* The groups with a measure above 0, in no order, keyed as `struct scan` says. */
struct sums {
    struct scan scan;
    struct groups groups; /* in `listed` */
};

/* `sums` must be zeroed, and not move. The caller calls sums_free even after a failure. */
bool scan_run(const struct scan_options *options, struct sums *sums, struct error *err);
void sums_free(struct sums *sums);
