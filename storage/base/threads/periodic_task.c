#include "storage/base/threads/periodic_task.h"

#include "storage/base/log.h"
#include "storage/base/time/clock.h"

enum { RETRY_MS = 2000 };

void periodic_task_init(struct periodic_task *task, const char *name, int period_ms,
                        periodic_task_step *step, void *context) {
    *task = (struct periodic_task){
        .name = name, .period_ms = period_ms, .step = step, .context = context};
    pthread_mutex_init(&task->lock, NULL);
    pthread_cond_init(&task->changed, NULL);
}

/* Returns how long to rest. Only the first of a series of failures is logged. */
static int take_step(struct periodic_task *task) {
    struct error err;
    bool worked = false, ok = task->step(task->context, &worked, &err);
    if (!ok && task->failure.code == ERR_NONE && !task->stopping)
        log_event(LOG_ERROR, "background %s failed: %s", task->name, err.message);
    pthread_mutex_lock(&task->lock);
    task->failure = ok ? (struct error){ERR_NONE, ""} : err;
    pthread_mutex_unlock(&task->lock);
    return !ok ? RETRY_MS : worked ? 0 : task->period_ms;
}

static void *repeat_steps(void *context) {
    struct periodic_task *task = context;
    pthread_mutex_lock(&task->lock);
    for (int64_t due_ms = 0; !task->stopping;) {
        if (task->busy || task->waiting) {
            pthread_cond_wait(&task->changed, &task->lock);
        } else if (clock_steady_ms() < due_ms) {
            clock_wait_until(&task->changed, &task->lock, due_ms);
        } else {
            task->busy = true;
            pthread_mutex_unlock(&task->lock);
            int rest_ms = take_step(task);
            due_ms = clock_steady_ms() + rest_ms;
            periodic_task_resume(task);
            pthread_mutex_lock(&task->lock);
        }
    }
    pthread_mutex_unlock(&task->lock);
    return NULL;
}

bool periodic_task_start(struct periodic_task *task, struct error *err) {
    pthread_mutex_lock(&task->lock);
    const int failure = pthread_create(&task->thread, NULL, repeat_steps, task);
    task->started = !failure;
    pthread_mutex_unlock(&task->lock);
    if (failure) return error_errno(err, failure, "start the %s thread", task->name);
    pthread_setname_np(task->thread, task->name);
    return true;
}

void periodic_task_stop(struct periodic_task *task) {
    if (!task->started) return;
    pthread_mutex_lock(&task->lock);
    task->stopping = true;
    pthread_cond_broadcast(&task->changed);
    pthread_mutex_unlock(&task->lock);
    pthread_join(task->thread, NULL);
    task->started = false;
}

bool periodic_task_check(struct periodic_task *task, struct error *err) {
    pthread_mutex_lock(&task->lock);
    *err = task->failure;
    pthread_mutex_unlock(&task->lock);
    return err->code == ERR_NONE || error_wrap(err, "background %s failed", task->name);
}

void periodic_task_pause(struct periodic_task *task) {
    pthread_mutex_lock(&task->lock);
    task->waiting++;
    while (task->busy) pthread_cond_wait(&task->changed, &task->lock);
    task->waiting--;
    task->busy = true;
    pthread_mutex_unlock(&task->lock);
}

void periodic_task_resume(struct periodic_task *task) {
    pthread_mutex_lock(&task->lock);
    task->busy = false;
    pthread_cond_broadcast(&task->changed);
    pthread_mutex_unlock(&task->lock);
}
