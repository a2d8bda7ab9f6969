/* One event loop: a libevent base, the thread that runs it, and the clients that it serves. */
#pragma once

#include "http/server/clients.h"

#include <semaphore.h>

struct loop {
    struct clients clients;
    struct event *sweep_timer, *stop_timer;
    bool has_own_thread;
    pthread_t own_thread;
    sem_t has_heap;
    int64_t stop_began_ms;
    int64_t stop_deadline_ms; /* for the last replies to be read */
};

/* `loop` must be zeroed. The caller calls loop_free even after a failure. */
bool loop_init(struct loop *loop, struct serving *serving, struct error *err);
/* Serves on this thread. After loop_stop, it returns once its requests are answered. */
void loop_run(struct loop *loop);
/* Calls loop_run on a new thread, and returns once that has made its first allocation. */
bool loop_start(struct loop *loop, struct error *err);
/* To be called once, from any thread. */
void loop_stop(struct loop *loop);
/* Waits for the loop's own thread to end, if it has one. loop_stop must have been called. */
void loop_join(struct loop *loop);
/* Ends the loop's own thread, if that is still running. */
void loop_free(struct loop *loop);
