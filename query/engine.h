/* The query engine: from a spec (spec.h) to sums by group (result/sums.h). It cuts the range into
 * time buckets, plans which segments of one snapshot to read for them (plan/), and scans those
 * (scan/). Safe from any thread. */
#pragma once

#include "query/account_set.h"
#include "query/deadline.h"
#include "query/effort.h"
#include "query/result/sums.h"
#include "query/scan/budget.h"
#include "storage/base/threads/pool.h"
#include "storage/store.h"

struct query_limits {
    uint64_t buckets, rows;
    int64_t milliseconds;
};

struct engine {
    struct store *store;
    struct query_limits limits;
    struct budget memory;
    struct pool *helpers;  /* the other cores, for a large scan */
    atomic_bool cancelled; /* once set, running and later queries fail with ERR_CANCELLED */
};

/* `helpers` may be NULL. */
void engine_init(struct engine *engine, struct store *store, struct pool *helpers,
                 struct query_limits limits);

/* One or more queries that see the same moment, and share a time limit. */
struct session {
    struct engine *engine;
    const struct snapshot *snapshot;
    int64_t began_ms;
    enum effort effort;           /* each query that is more work fails with ERR_WOULD_BLOCK */
    struct account_set *accounts; /* if not NULL, the rows of other accounts just aren't there */
    /* If not NULL, it may add to the message of an ERR_EXPIRED what to ask instead. */
    void (*advise)(const struct session *session, const struct query_spec *spec, struct error *err);
};

static inline struct deadline session_deadline(const struct session *session) {
    return (struct deadline){.at_ms = session->began_ms + session->engine->limits.milliseconds,
                             .cancelled = &session->engine->cancelled};
}

/* A query's own filters, which it borrows, and those that it can't see or lift. Starts as {0}. */
struct enforced_filters {
    struct filters all;
    roaring_bitmap_t *accounts, *erasing;
};

/* The one place where a caller is held to its accounts, and kept from the rows of an erasure that
 * is under way. The caller calls enforced_filters_free even after a failure. */
bool session_enforce(const struct session *session, const struct filters *own,
                     struct enforced_filters *out, struct error *err);
void enforced_filters_free(struct enforced_filters *filters);

/* `sums` must be zeroed, and the caller calls sums_free whatever happens. */
bool session_answer(const struct session *session, const struct query_spec *spec, struct sums *sums,
                    struct error *err);
