#include "storage/base/threads/periodic_task.h"

#include "storage/base/log.h"
#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

enum { RETRY_MS = 2000 };

static void take_step(void *context) {
    struct periodic_task *task = context;
    pthread_mutex_lock(&task->lock);
    task->due_ms = INT64_MAX; /* a wake during the step lowers it */
    pthread_mutex_unlock(&task->lock);

    struct error err;
    int rest_ms = 0;
    const bool ok = task->step(task->context, &rest_ms, &err);
    const bool has_failed = !ok && err.code != ERR_CANCELLED;
    if (has_failed && task->failure.code == ERR_NONE)
        log_event(LOG_ERROR, "background %s failed: %s", task->name, err.message);

    pthread_mutex_lock(&task->lock);
    const int64_t now_ms = clock_steady_ms();
    task->failure = has_failed ? err : (struct error){.code = ERR_NONE};
    task->due_ms = ok ? min_i64(task->due_ms, now_ms + rest_ms) : now_ms + task->retry_ms;
    task->is_in_pool = task->pool != NULL;
    if (task->pool) pool_schedule(task->pool, &task->item, task->due_ms);
    pthread_cond_broadcast(&task->step_ended);
    pthread_mutex_unlock(&task->lock);
}

void periodic_task_init(struct periodic_task *task, const char *name, enum priority priority,
                        periodic_step *step, void *context) {
    *task =
        (struct periodic_task){.name = name,
                               .step = step,
                               .context = context,
                               .retry_ms = RETRY_MS,
                               .item = {.run = take_step, .context = task, .priority = priority}};
    pthread_mutex_init(&task->lock, NULL);
    pthread_cond_init(&task->step_ended, NULL);
}

void periodic_task_start(struct periodic_task *task, struct pool *pool) {
    pthread_mutex_lock(&task->lock);
    task->pool = pool;
    task->is_in_pool = true;
    task->due_ms = clock_steady_ms() + task->first_rest_ms;
    pool_schedule(pool, &task->item, task->due_ms);
    pthread_mutex_unlock(&task->lock);
}

void periodic_task_stop(struct periodic_task *task) {
    pthread_mutex_lock(&task->lock);
    if (task->pool && pool_withdraw(task->pool, &task->item)) task->is_in_pool = false;
    task->pool = NULL;
    while (task->is_in_pool) pthread_cond_wait(&task->step_ended, &task->lock);
    pthread_mutex_unlock(&task->lock);
}

void periodic_task_wake(struct periodic_task *task, int delay_ms) {
    const int64_t due_ms = clock_steady_ms() + delay_ms;
    pthread_mutex_lock(&task->lock);
    if (task->pool && task->failure.code == ERR_NONE && due_ms < task->due_ms) {
        task->due_ms = due_ms;
        if (pool_withdraw(task->pool, &task->item)) pool_schedule(task->pool, &task->item, due_ms);
    }
    pthread_mutex_unlock(&task->lock);
}

bool periodic_task_check(struct periodic_task *task, struct error *err) {
    pthread_mutex_lock(&task->lock);
    *err = task->failure;
    pthread_mutex_unlock(&task->lock);
    return err->code == ERR_NONE || error_wrap(err, "background %s failed", task->name);
}
