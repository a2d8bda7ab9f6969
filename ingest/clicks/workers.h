/* The workers of a rollup, and what its steps share. */
#pragma once

#include "ingest/clicks/rollup.h"
#include "ingest/clicks/spill.h"
#include "storage/base/threads/pool.h"

#include <stdatomic.h>

struct worker {
    struct rollup *rollup;
    struct spill by_id, by_ad;
    struct rollup_summary summary; /* of its part in the step in hand */
};

struct rollup {
    struct rollup_options options;
    const struct schema *schema;
    struct rollup_summary summary;
    size_t share_bytes; /* for each of the five things that a worker holds at most */
    unsigned ad_bins;

    struct pool *pool;
    struct worker *workers;
    unsigned worker_count;
    atomic_uint next_task;
    atomic_bool has_failed;
};

typedef bool worker_step(struct worker *worker, void *context, struct error *err);

/* Calls `work` once for each worker, side by side, and adds their summaries to the rollup's. */
bool workers_run(struct rollup *rollup, worker_step *work, void *context, struct error *err);
/* Hands out the numbers below `count`, each once in a crew_run, until some work fails. */
bool workers_take_task(struct rollup *rollup, unsigned count, unsigned *task);

/* A bin whose table would outgrow its share of memory is done in halves, by a hash of its keys. */
struct portion {
    unsigned bits;
    uint64_t prefix;
};

static inline bool portion_holds(struct portion portion, uint64_t hash) {
    return !portion.bits || hash >> (64 - portion.bits) == portion.prefix;
}

/* Fails with ERR_TOO_LARGE, having had no effect, to ask for the halves. */
typedef bool portion_work(void *context, struct portion portion, struct error *err);
bool portion_do(portion_work *work, void *context, struct portion portion, struct error *err);

/* Counts `count` more, and keeps the words if `order` is new, and among the lowest. */
void remarks_add(struct remarks *remarks, uint64_t count, uint64_t order, const char *format, ...)
    PRINTF_LIKE(4);
