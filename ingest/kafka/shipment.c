#include "ingest/kafka/shipment.h"

#include "ingest/clicks/log/record.h"

struct shipment *shipment_create(size_t count, struct error *err) {
    struct shipment *shipment = allocate(1, sizeof *shipment + count * sizeof(struct parcel), err);
    if (!shipment) return NULL;
    shipment->undelivered = count;
    shipment->quickest_us = INT64_MAX;
    for (size_t i = 0; i < count; i++) shipment->parcels[i].shipment = shipment;
    return shipment;
}

void shipment_send(struct shipment *shipment, rd_kafka_topic_t *topic, struct text entries) {
    shipment->unreported = shipment->undelivered;
    struct parcel *parcel = shipment->parcels;
    for (struct click_entry entry; entry_next(&entries, &entry); parcel++) {
        if (parcel->is_delivered ||
            rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                             (void *)entry.line.data, entry.line.size, entry.id.data, entry.id.size,
                             parcel) == 0)
            continue;
        shipment->failure = rd_kafka_last_error();
        shipment->unreported--;
    }
}

void shipment_note_delivery(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *context) {
    (void)kafka, (void)context;
    struct parcel *parcel = message->_private;
    struct shipment *shipment = parcel->shipment;
    parcel->is_delivered = !message->err;
    if (message->err) {
        shipment->failure = message->err;
    } else {
        shipment->quickest_us = min_i64(shipment->quickest_us, rd_kafka_message_latency(message));
        shipment->undelivered--;
    }
    shipment->unreported--;
}
