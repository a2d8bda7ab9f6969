#include "tests/faults/turns.h"

#include <stdlib.h>

static _Thread_local struct actor *self;

static void *run(void *context) {
    self = context;
    sem_wait(&self->may_run);
    self->act(self->context);
    self->has_ended = true;
    sem_post(&self->has_yielded);
    return NULL;
}

void actor_start(struct actor *actor, void (*act)(void *context), void *context) {
    *actor = (struct actor){.act = act, .context = context};
    sem_init(&actor->may_run, 0, 0);
    sem_init(&actor->has_yielded, 0, 0);
    if (pthread_create(&actor->thread, NULL, run, actor) != 0) abort();
}

void actor_give_turn(struct actor *actor) {
    sem_post(&actor->may_run);
    sem_wait(&actor->has_yielded);
    if (actor->has_ended) pthread_join(actor->thread, NULL);
}

void actor_yield(void *unused) {
    (void)unused;
    if (!self) return;
    sem_post(&self->has_yielded);
    sem_wait(&self->may_run);
}
