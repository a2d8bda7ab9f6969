/* The open-loop load generator of `clickroll bench`. It sends requests on a fixed schedule, whether
 * or not the earlier ones have been answered. Latency counts from when a request was due, so a
 * server that falls behind can't hide it. */
#pragma once

#include "tools/clickroll/client/client.h"

#include <pthread.h>
#include <stdatomic.h>

enum { TRAFFIC_CONNECTIONS = 8 };

struct traffic {
    const char *server;
    uint64_t count, per_second;
    /* Fills in request `number`, on any thread. With a body, it is a POST. */
    void (*make)(const void *context, uint64_t number, struct buffer *path, struct buffer *body);
    const void *context;

    /* The rest starts zeroed. */
    int64_t began_ns;
    _Atomic int64_t ended_ns;
    uint64_t *latencies_ns; /* sorted by traffic_wait; the caller frees them */
    _Atomic uint64_t next;
    atomic_bool failed;
    struct error error;
    unsigned thread_count;
    pthread_t threads[TRAFFIC_CONNECTIONS];
};

/* The caller calls traffic_wait even after a failure. */
bool traffic_start(struct traffic *traffic, struct error *err);
/* Fails as the first request that did. */
bool traffic_wait(struct traffic *traffic, struct error *err);
