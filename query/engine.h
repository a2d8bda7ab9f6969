/* Answers queries: buckets, then a plan over one snapshot, then a scan, then the result. Safe from
 * any thread. */
#pragma once

#include "query/result.h"
#include "storage/store.h"

struct query_limits {
    uint64_t buckets, rows;
    int64_t milliseconds;
};

struct engine {
    struct store *store;
    struct query_limits limits;
    struct budget memory;
    struct pool *helpers; /* the other cores, for a large scan */
};

/* The caller calls engine_stop even after a failure. */
bool engine_start(struct engine *engine, struct store *store, struct query_limits limits,
                  struct error *err);
void engine_stop(struct engine *engine);

/* `result` must be zeroed, and the caller calls result_free whatever happens. The time limit counts
 * from `began_ms`. A `quick` query fails with ERR_WOULD_BLOCK unless it is small and its segments
 * are open. */
bool engine_answer(struct engine *engine, const struct query *query, int64_t began_ms, bool quick,
                   struct result *result, struct error *err);
