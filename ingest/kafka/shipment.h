/* Some clicks that are on their way to a topic, each keyed by its id. */
#pragma once

#include "ingest/kafka/connection.h"

/* The thread that polls updates it, and any may read it. It may be freed once nothing is
 * `unreported`. */
struct shipment {
    atomic_size_t unreported, undelivered;
    _Atomic rd_kafka_resp_err_t failure; /* the last */
    _Atomic int64_t quickest_us;
    struct parcel {
        struct shipment *shipment;
        bool is_delivered;
    } parcels[];
};

/* For that many clicks. NULL with ERR_NOMEM; free() releases it. */
struct shipment *shipment_create(size_t count, struct error *err);
/* Hands librdkafka a copy of each click that isn't delivered yet. `entries` are as in the click
 * log, and the same in each call. Nothing may be unreported. It doesn't wait. */
void shipment_send(struct shipment *shipment, rd_kafka_topic_t *topic, struct text entries);

delivery_report shipment_note_delivery;
