/* A fixed set of threads that run jobs in the order given. */
#pragma once

#include "storage/base/error.h"

#include <stddef.h>

struct pool;

/* Embedded in the submitter's own struct, which must live until `run` is called. */
struct job {
    void (*run)(void *context);
    void *context;
    struct job *next;
};

/* The cores that this process may use. */
unsigned core_count(void);

/* `name` shows in top and in a debugger: at most 15 bytes. */
bool pool_start(const char *name, unsigned threads, struct pool **out, struct error *err);
unsigned pool_size(const struct pool *pool);
void pool_submit(struct pool *pool, struct job *job);
/* Calls `work` on this thread, and on up to `helpers` pool threads if they come free in time.
 * Returns when every call has. `work` must take tasks from a shared list until none is left. */
void pool_share(struct pool *pool, unsigned helpers, void (*work)(void *context), void *context);
/* Calls `task` once for each number below `count`, on this thread and on any of the pool's that are
 * free, until a call fails. With no pool, this thread does them all. */
typedef bool pool_task(void *context, size_t number, struct error *err);
bool pool_for_each(struct pool *pool, size_t count, pool_task *task, void *context,
                   struct error *err);
/* Runs what is queued, then ends the threads. Accepts NULL. */
void pool_stop(struct pool *pool);
