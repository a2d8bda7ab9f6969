/* The process's worker threads. Each job has a priority, and the highest that may start goes first.
 *
 * A running job is never interrupted, so two rules keep the priorities from starving one another:
 * each has a limit on the jobs that it runs at once, and each may always run one job, however busy
 * the others are. A job may therefore wait for a job of another priority, but not for a queued job
 * of its own. Threads are started as they are needed. Safe from any thread. */
#pragma once

#include "storage/base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Highest first. */
enum priority {
    PRIORITY_CLICK_LOG, /* saves the clicks that redirects are waiting for */
    PRIORITY_PRODUCER,  /* the same, to a topic */
    PRIORITY_HELP,      /* a share of another job's work; see pool_share */
    PRIORITY_QUERY,     /* small queries, and status */
    PRIORITY_WRITE,     /* small writes */
    PRIORITY_COUNTER,
    PRIORITY_FEED, /* sources of rows that wait on the network, such as Kafka */
    PRIORITY_FLUSH,
    PRIORITY_COMPACTION,
    PRIORITY_ARCHIVER,
    PRIORITY_REPORT, /* large queries */
    PRIORITY_LOAD,   /* large writes */
    PRIORITY_RUNS,
    PRIORITY_ADMIN,
    PRIORITIES,
};

struct pool;

/* The submitter sets the first three, and keeps the struct alive until `run` is called. */
struct work_item {
    void (*run)(void *context);
    void *context;
    enum priority priority;
    int64_t due_ms;
    struct work_item *next;
};

/* The cores that this process may use. */
unsigned core_count(void);

/* The limits are sized for that many cores. */
bool pool_start(unsigned cores, struct pool **out, struct error *err);
/* Runs what is queued, then ends the threads. No item may be scheduled for later. Accepts NULL. */
void pool_stop(struct pool *pool);

void pool_submit(struct pool *pool, struct work_item *item);
/* Runs the item at a clock_steady_ms time. */
void pool_schedule(struct pool *pool, struct work_item *item, int64_t due_ms);
/* Takes back an item that was submitted or scheduled. False if a thread has taken it already. */
bool pool_withdraw(struct pool *pool, struct work_item *item);

/* How many threads can help one job at once; 0 for NULL. */
unsigned pool_size(const struct pool *pool);
/* Calls `work` on this thread, and on up to `helpers` pool threads if they come free in time.
 * Returns when every call has. `work` must take tasks from a shared list until none is left. */
void pool_share(struct pool *pool, unsigned helpers, void (*work)(void *context), void *context);
/* Calls `task` once for each number below `count`, on this thread and on any helpers that are
 * free, until a call fails. With no pool, this thread does them all. */
typedef bool pool_task(void *context, size_t number, struct error *err);
bool pool_for_each(struct pool *pool, size_t count, pool_task *task, void *context,
                   struct error *err);
