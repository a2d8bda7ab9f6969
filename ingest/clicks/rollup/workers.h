/* The state that the steps of a rollup (rollup.h) share, and the means to run a step on all of its
 * worker threads. Private to this folder. */
#pragma once

#include "ingest/clicks/rollup/rollup.h"
#include "ingest/clicks/rollup/spill.h"
#include "storage/base/threads/pool.h"

#include <stdatomic.h>

/* What the clicks are partitioned by, from one step to the next. */
enum partitioning { BY_ID, BY_VIEWER, BY_AD, PARTITIONINGS };

struct worker {
    struct rollup *rollup;
    struct spill spills[PARTITIONINGS];
    struct rollup_summary summary; /* of its part in the step in hand */
};

struct rollup {
    struct rollup_options options;
    const struct schema *schema;
    struct rollup_summary summary;
    size_t share_bytes; /* for each of the things that a worker holds at once */
    struct event_signs signs;
    unsigned ad_partitions;

    struct pool *pool;
    struct worker *workers;
    unsigned worker_count;
    atomic_uint next_task;
    atomic_bool has_failed;
};

static inline bool rollup_limits_rate(const struct rollup *rollup) {
    return rollup->options.rules->settings.per_minute;
}

/* Whether the workers should stop, since one has failed or the rollup is cancelled. */
static inline bool workers_must_stop(const struct rollup *rollup) {
    return rollup->has_failed || (rollup->options.cancelled && *rollup->options.cancelled);
}

/* Visits the records that all the workers have put in one partition. */
bool workers_read_partition(const struct rollup *rollup, enum partitioning by, unsigned partition,
                            record_visit *visit, void *context, struct error *err);

typedef bool worker_step(struct worker *worker, void *context, struct error *err);

/* Calls `work` once for each worker, side by side, and adds their summaries to the rollup's. */
bool workers_run(struct rollup *rollup, worker_step *work, void *context, struct error *err);
/* Hands out the numbers below `count`, each once in a call of workers_run, until some work fails.
 */
bool workers_take_task(struct rollup *rollup, unsigned count, unsigned *task);

/* The keys whose hash starts with these bits. A partition whose table would outgrow its share of
 * memory is processed one half of the range at a time. */
struct hash_range {
    unsigned bits;
    uint64_t prefix;
};

static inline bool hash_range_holds(struct hash_range range, uint64_t hash) {
    return !range.bits || hash >> (64 - range.bits) == range.prefix;
}

/* Fails with ERR_TOO_LARGE, having had no effect, to ask for the halves. */
typedef bool hash_range_work(void *context, struct hash_range range, struct error *err);
bool hash_range_process(hash_range_work *work, void *context, struct hash_range range,
                        struct error *err);

/* Counts `count` more, and keeps the words if `order` is new, and among the lowest. */
void remarks_add(struct remarks *remarks, uint64_t count, uint64_t order, const char *format, ...)
    PRINTF_LIKE(4);
