/* Takes parts of a file to the server, on a thread and a connection of its own.
 *
 * Parts must be stored in order, since an ad's first row fixes its owner. So a courier sends all
 * but the last byte while the part ahead is being stored, and then waits for the word (bench:
 * ingest). */
#pragma once

#include "ingest/read/splitter.h"
#include "tools/clickroll/client/client.h"

#include <pthread.h>
#include <semaphore.h>

struct courier {
    struct part part;     /* the caller's to change, while the courier is in */
    struct client client; /* holds the reply after courier_wait */

    const char *route;
    pthread_t thread;
    sem_t word;
    bool has_word, recalled, arrived;
    struct error err;
};

/* `courier` must be zeroed, and not move. The caller calls courier_close even after a failure. */
bool courier_open(struct courier *courier, const char *server, const char *route,
                  struct error *err);
void courier_close(struct courier *courier);

/* What follows is either courier_recall, or courier_deliver and then courier_wait. */
bool courier_set_out(struct courier *courier, struct error *err);
void courier_recall(struct courier *courier);
void courier_deliver(struct courier *courier);
/* Fails as client_call does. */
bool courier_wait(struct courier *courier, struct error *err);
