#include "tools/clickroll/client/upload_pipeline.h"

static bool wait_for_word(void *context) {
    struct courier *courier = context;
    while (!courier->has_word) courier->has_word = sem_wait(&courier->word) == 0;
    return !courier->recalled;
}

bool courier_open(struct courier *courier, const char *server, const char *route,
                  struct error *err) {
    courier->route = route;
    if (!client_open(&courier->client, server, err)) return false;
    courier->client.may_finish = wait_for_word;
    courier->client.context = courier;
    return true;
}

void courier_close(struct courier *courier) {
    client_close(&courier->client);
    part_free(&courier->part);
}

/* The server may have closed the connection while the part ahead took long, so a failure gets one
 * more try, unless it was that the server hangs. */
static void *travel(void *context) {
    struct courier *courier = context;
    const struct part *part = &courier->part;
    const struct text body[] = {part->opening, part->rows, part->closing};
    for (int tries = 0; tries < 2; tries++) {
        courier->arrived = client_call(&courier->client, "POST", courier->route, body,
                                       COUNT_OF(body), &courier->err);
        if (!wait_for_word(courier) || courier->arrived || courier->client.transport.gave_up) break;
    }
    return NULL;
}

bool courier_set_out(struct courier *courier, struct error *err) {
    courier->has_word = courier->recalled = false;
    sem_init(&courier->word, 0, 0);
    const int failure = pthread_create(&courier->thread, NULL, travel, courier);
    return !failure || error_errno(err, failure, "start a thread");
}

void courier_recall(struct courier *courier) {
    courier->recalled = true;
    sem_post(&courier->word);
    pthread_join(courier->thread, NULL);
}

void courier_deliver(struct courier *courier) { sem_post(&courier->word); }

bool courier_wait(struct courier *courier, struct error *err) {
    pthread_join(courier->thread, NULL);
    if (!courier->arrived) *err = courier->err;
    return courier->arrived;
}
