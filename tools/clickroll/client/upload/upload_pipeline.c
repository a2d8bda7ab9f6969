#include "tools/clickroll/client/upload/upload_pipeline.h"

static bool wait_for_decision(void *context) {
    struct upload_slot *slot = context;
    while (!slot->is_decided) slot->is_decided = sem_wait(&slot->decision) == 0;
    return !slot->is_cancelled;
}

static bool read_stretch(void *context, size_t skipped, char *room, size_t size) {
    struct upload_slot *slot = context;
    slot->is_unreadable = !file_stretch_read(slot->stretch, skipped, room, size, &slot->read_error);
    return !slot->is_unreadable;
}

bool upload_slot_open(struct upload_slot *slot, const char *server, struct error *err) {
    if (!client_open(&slot->client, server, err)) return false;
    slot->client.leaves_warnings = true;
    slot->client.may_finish = wait_for_decision;
    slot->client.read_piece = read_stretch;
    slot->client.context = slot;
    return true;
}

void upload_slot_close(struct upload_slot *slot) {
    client_close(&slot->client);
    part_free(&slot->part);
}

/* The server may have closed the connection while the part ahead took long, so a failure gets one
 * more try, unless it was that the server hangs. */
static void *send_part(void *context) {
    struct upload_slot *slot = context;
    const struct part *part = &slot->part;
    const struct text rows =
        slot->stretch.size ? (struct text){NULL, slot->stretch.size} : part->rows;
    const struct text body[] = {part->opening, rows, part->closing};
    for (int tries = 0; tries < 2; tries++) {
        slot->has_reply =
            client_call(&slot->client, "POST", slot->route, body, COUNT_OF(body), &slot->err);
        if (!wait_for_decision(slot) || slot->has_reply || slot->client.transport.gave_up) break;
    }
    return NULL;
}

bool upload_slot_send(struct upload_slot *slot, struct error *err) {
    slot->is_decided = slot->is_cancelled = slot->is_unreadable = false;
    sem_init(&slot->decision, 0, 0);
    const int failure = pthread_create(&slot->thread, NULL, send_part, slot);
    return !failure || error_errno(err, failure, "start a thread");
}

void upload_slot_cancel(struct upload_slot *slot) {
    slot->is_cancelled = true;
    sem_post(&slot->decision);
    pthread_join(slot->thread, NULL);
}

void upload_slot_deliver(struct upload_slot *slot) { sem_post(&slot->decision); }

bool upload_slot_wait(struct upload_slot *slot, struct error *err) {
    pthread_join(slot->thread, NULL);
    if (!slot->has_reply) *err = slot->is_unreadable ? slot->read_error : slot->err;
    return slot->has_reply;
}
