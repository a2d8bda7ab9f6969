/* A thread that repeats a step while there is work, and then looks again every so often. */
#pragma once

#include "storage/base/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* Sets `worked` if it did something. A failure is logged, and the next try waits longer. */
typedef bool chore_step(void *context, bool *worked, struct error *err);

struct chore {
    const char *name;
    int period_ms;
    chore_step *step;
    void *context;

    atomic_bool stopping; /* a long step should watch this */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool started, busy;
    unsigned waiting;
    struct error failure; /* of the last step, or ERR_NONE */
    pthread_t thread;
};

void chore_init(struct chore *chore, const char *name, int period_ms, chore_step *step,
                void *context);
bool chore_start(struct chore *chore, struct error *err);
/* Safe on one that was never started. */
void chore_stop(struct chore *chore);

/* Fails as the last step did, if it did. */
bool chore_check(struct chore *chore, struct error *err);

/* Between these, no step is under way, nor any other thread's pause. */
void chore_pause(struct chore *chore);
void chore_resume(struct chore *chore);
