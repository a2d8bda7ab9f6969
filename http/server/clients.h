/* The connections of one event loop. Each reads a request, waits for the handler, sends the reply,
 * and starts again. A small request that is answered on the loop takes three system calls: the
 * loop's wait, one read and one write (bench: throughput).
 *
 * For the loop's thread, unless a function says otherwise. */
#pragma once

#include "http/server/full_exchange.h"

#include <event2/event.h>
#include <pthread.h>

/* The loop sets the first three; the rest starts zeroed. */
struct clients {
    struct serving *serving;
    struct event_base *base;
    pthread_t thread;
    LIST_HEAD(, client) list;
    atomic_size_t count;
};

/* Takes over an accepted socket, and closes it if there is no memory. Safe from any thread. */
void clients_add(struct clients *clients, int socket);
/* Closes the clients that have been silent, or have read nothing, for too long. To be called each
 * second. */
void clients_sweep(struct clients *clients);
/* Whether any request is with the handler. */
bool clients_await_handler(const struct clients *clients);
/* Whether any client has yet to receive part of a reply, and is still reading. A pause that began
 * before `since_ms` counts from then. */
bool clients_are_reading(struct clients *clients, int64_t since_ms);
/* No request may be with the handler. */
void clients_close_all(struct clients *clients);
