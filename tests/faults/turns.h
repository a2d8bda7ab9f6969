/* Runs several actors on threads, but only one at a time, and in the order that a test chooses. An
 * actor runs until it yields or returns. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

struct actor {
    void (*act)(void *context);
    void *context;
    bool has_ended;
    pthread_t thread;
    sem_t may_run, has_yielded;
};

/* It doesn't run until its first turn. `actor` must not move. */
void actor_start(struct actor *actor, void (*act)(void *context), void *context);
/* Returns when the actor has yielded or ended. */
void actor_give_turn(struct actor *actor);
/* A step_hook. It does nothing on a thread that is no actor. */
void actor_yield(void *unused);
