#include "storage/base/threads/periodic_task.h"

#include "storage/base/log.h"
#include "storage/base/time/clock.h"

enum { RETRY_MS = 2000 };

void chore_init(struct chore *chore, const char *name, int period_ms, chore_step *step,
                void *context) {
    *chore = (struct chore){.name = name, .period_ms = period_ms, .step = step, .context = context};
    pthread_mutex_init(&chore->lock, NULL);
    pthread_cond_init(&chore->changed, NULL);
}

/* Returns how long to rest. Only the first of a series of failures is logged. */
static int take_step(struct chore *chore) {
    struct error err;
    bool worked = false, ok = chore->step(chore->context, &worked, &err);
    if (!ok && chore->failure.code == ERR_NONE && !chore->stopping)
        log_event(LOG_ERROR, "background %s failed: %s", chore->name, err.message);
    pthread_mutex_lock(&chore->lock);
    chore->failure = ok ? (struct error){ERR_NONE, ""} : err;
    pthread_mutex_unlock(&chore->lock);
    return !ok ? RETRY_MS : worked ? 0 : chore->period_ms;
}

static void *repeat_steps(void *context) {
    struct chore *chore = context;
    pthread_mutex_lock(&chore->lock);
    for (int64_t due_ms = 0; !chore->stopping;) {
        if (chore->busy || chore->waiting) {
            pthread_cond_wait(&chore->changed, &chore->lock);
        } else if (clock_steady_ms() < due_ms) {
            clock_wait_until(&chore->changed, &chore->lock, due_ms);
        } else {
            chore->busy = true;
            pthread_mutex_unlock(&chore->lock);
            int rest_ms = take_step(chore);
            due_ms = clock_steady_ms() + rest_ms;
            chore_resume(chore);
            pthread_mutex_lock(&chore->lock);
        }
    }
    pthread_mutex_unlock(&chore->lock);
    return NULL;
}

bool chore_start(struct chore *chore, struct error *err) {
    pthread_mutex_lock(&chore->lock);
    const int failure = pthread_create(&chore->thread, NULL, repeat_steps, chore);
    chore->started = !failure;
    pthread_mutex_unlock(&chore->lock);
    if (failure) return error_errno(err, failure, "start the %s thread", chore->name);
    pthread_setname_np(chore->thread, chore->name);
    return true;
}

void chore_stop(struct chore *chore) {
    if (!chore->started) return;
    pthread_mutex_lock(&chore->lock);
    chore->stopping = true;
    pthread_cond_broadcast(&chore->changed);
    pthread_mutex_unlock(&chore->lock);
    pthread_join(chore->thread, NULL);
    chore->started = false;
}

bool chore_check(struct chore *chore, struct error *err) {
    pthread_mutex_lock(&chore->lock);
    *err = chore->failure;
    pthread_mutex_unlock(&chore->lock);
    return err->code == ERR_NONE || error_wrap(err, "background %s failed", chore->name);
}

void chore_pause(struct chore *chore) {
    pthread_mutex_lock(&chore->lock);
    chore->waiting++;
    while (chore->busy) pthread_cond_wait(&chore->changed, &chore->lock);
    chore->waiting--;
    chore->busy = true;
    pthread_mutex_unlock(&chore->lock);
}

void chore_resume(struct chore *chore) {
    pthread_mutex_lock(&chore->lock);
    chore->busy = false;
    pthread_cond_broadcast(&chore->changed);
    pthread_mutex_unlock(&chore->lock);
}
