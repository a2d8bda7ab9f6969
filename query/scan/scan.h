/* The executor: cuts a plan into tasks (tasks.h), checks that they are within the query's effort
 * (estimate.h), runs a scanner on each of a few threads (scanner.h), and merges and labels their
 * groups. */
#pragma once

#include "query/deadline.h"
#include "query/effort.h"
#include "query/result/sums.h"
#include "query/scan/scanner.h"
#include "storage/base/threads/pool.h"

struct scan_options {
    const struct query_spec *spec;
    const struct schema *schema;
    const struct catalog *catalog;
    const struct plan *plan;
    size_t bucket_count;
    uint64_t most_groups;
    struct allowance *allowance;
    struct deadline deadline;
    struct pool *helpers;
    enum effort effort;
    uint64_t budget_ns; /* what planning has left of the effort's */
};

/* Fills in the rows and labels of `sums`, which has its buckets. */
bool scan_run(const struct scan_options *options, struct sums *sums, struct error *err);
