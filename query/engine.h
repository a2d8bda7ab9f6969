/* Answers queries: buckets, then a plan over one snapshot, then a scan, then the result. Safe from
 * any thread. */
#pragma once

#include "query/result/result.h"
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

/* One or more queries that see the same moment, and share a time limit. */
struct session {
    struct engine *engine;
    const struct snapshot *snapshot;
    int64_t began_ms;
    bool quick; /* fail with ERR_WOULD_BLOCK unless the query is small and its segments are open */
    const struct interner *accounts; /* if not NULL, the rows of other accounts just aren't there */
};

/* `result` must be zeroed, and the caller calls result_free whatever happens. */
bool session_answer(const struct session *session, const struct query *query, struct result *result,
                    struct error *err);
