/* Overlaps sending one part of a file with the server's work on the part before it (bench: ingest).
 *
 * Parts must be stored in order, since an ad's first row fixes its account and campaign. So each
 * slot, on a thread and a connection of its own, sends all of its request but the last byte, and
 * holds that back until the caller knows that the previous part is stored. */
#pragma once

#include "ingest/parse/splitter.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/client/upload/file_stretch.h"

#include <pthread.h>
#include <semaphore.h>

struct upload_slot {
    struct part part;            /* the caller's to change, while no request is under way */
    struct file_stretch stretch; /* likewise; if there is one, it stands for the part's rows */
    struct client client;        /* holds the reply after upload_slot_wait */

    const char *route; /* likewise */
    pthread_t thread;
    sem_t decision; /* posted by upload_slot_deliver or upload_slot_cancel */
    bool is_decided, is_cancelled, has_reply, is_unreadable;
    struct error err, read_error;
};

/* `slot` must be zeroed, and not move. The caller calls upload_slot_close even after a failure.
 */
bool upload_slot_open(struct upload_slot *slot, const char *server, struct error *err);
void upload_slot_close(struct upload_slot *slot);

/* What follows is either upload_slot_cancel, or upload_slot_deliver and then upload_slot_wait. */
bool upload_slot_send(struct upload_slot *slot, struct error *err);
void upload_slot_cancel(struct upload_slot *slot);
void upload_slot_deliver(struct upload_slot *slot);
/* Fails as client_call does. */
bool upload_slot_wait(struct upload_slot *slot, struct error *err);
