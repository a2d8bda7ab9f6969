/* Background work that runs on the pool one step at a time. Each step says how long to rest before
 * the next, and an event can cut that rest short. A task holds no thread while it rests. */
#pragma once

#include "storage/base/threads/pool.h"

#include <pthread.h>

/* `*rest_ms` starts at 0, which is no rest. After a failure the next step comes in `retry_ms`, and
 * only the first of a series of failures is logged. ERR_CANCELLED is no failure. */
typedef bool periodic_step(void *context, int *rest_ms, struct error *err);

struct periodic_task {
    const char *name;
    periodic_step *step;
    void *context;
    /* These two may be changed before the start. */
    int retry_ms;      /* two seconds */
    int first_rest_ms; /* none */
    struct work_item item;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t step_ended;
    struct pool *pool; /* NULL unless it is started */
    bool is_in_pool;   /* scheduled, queued or running */
    int64_t due_ms;
    struct error failure; /* of the last step, or ERR_NONE */
};

void periodic_task_init(struct periodic_task *task, const char *name, enum priority priority,
                        periodic_step *step, void *context);
void periodic_task_start(struct periodic_task *task, struct pool *pool);
/* Waits for a step that is under way. Safe on a task that was never started. */
void periodic_task_stop(struct periodic_task *task);

/* Has a step begin within `delay_ms`, unless the last one failed. */
void periodic_task_wake(struct periodic_task *task, int delay_ms);
/* Fails as the last step did, if it did. */
bool periodic_task_check(struct periodic_task *task, struct error *err);
