/* A thread that repeats a step while there is work, and then looks again every so often. */
#pragma once

#include "storage/base/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* Sets `worked` if it did something. A failure is logged, and the next try waits longer. */
typedef bool periodic_task_step(void *context, bool *worked, struct error *err);

struct periodic_task {
    const char *name;
    int period_ms;
    periodic_task_step *step;
    void *context;

    atomic_bool stopping; /* a long step should watch this */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool started, busy;
    unsigned waiting;
    struct error failure; /* of the last step, or ERR_NONE */
    pthread_t thread;
};

void periodic_task_init(struct periodic_task *task, const char *name, int period_ms,
                        periodic_task_step *step, void *context);
bool periodic_task_start(struct periodic_task *task, struct error *err);
/* Safe on one that was never started. */
void periodic_task_stop(struct periodic_task *task);

/* Fails as the last step did, if it did. */
bool periodic_task_check(struct periodic_task *task, struct error *err);

/* Between these, no step is under way, nor any other thread's pause. */
void periodic_task_pause(struct periodic_task *task);
void periodic_task_resume(struct periodic_task *task);
