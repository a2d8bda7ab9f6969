#include "ingest/kafka/load.h"

#include "ingest/totals/total.h"
#include "storage/base/time/clock.h"

#include <stdlib.h>

bool load_init(struct load *load, const struct input_rules *rules, const char *topic,
               uint64_t generation, size_t most, struct error *err) {
    *load = (struct load){.consignment = {.topic = text_of(topic), .generation = generation}};
    batch_init(&load->batch, rules->schema, TIER_MINUTE);
    load->batch.consignment = &load->consignment;
    recorder_init(&load->recorder, rules, &load->batch, clock_now(), total_read);
    message_reader_init(&load->reader, &load->recorder);
    load->consignment.deliveries = allocate_raw(most, sizeof(struct delivery), err);
    return load->consignment.deliveries && batch_reserve(&load->batch, most, err);
}

void load_free(struct load *load) {
    free(load->consignment.deliveries);
    recorder_free(&load->recorder);
    batch_free(&load->batch);
}

bool load_add(struct load *load, const rd_kafka_message_t *message, int64_t *newest_minute,
              struct error *err) {
    struct batch *batch = &load->batch;
    struct delivery *delivery = &load->consignment.deliveries[load->deliveries++];
    *delivery = (struct delivery){.partition = (uint32_t)message->partition,
                                  .offset = message->offset,
                                  .written_at = rd_kafka_message_timestamp(message, NULL) / 1000};
    const size_t first_row = batch->rows.count;
    const int64_t watermark = batch->watermark;
    batch->watermark = 0;
    const struct text key = message->key ? (struct text){message->key, message->key_len} : TEXT("");
    if (!message_read(&load->reader, load->deliveries, key,
                      (struct text){message->payload, message->len}, err))
        return false;
    delivery->rows = (uint32_t)(batch->rows.count - first_row) + delivery->rejected;
    *newest_minute = max_i64(*newest_minute, batch->watermark);
    for (size_t i = first_row; i < batch->rows.count; i++)
        *newest_minute = max_i64(*newest_minute, batch_start(batch, i));
    batch->watermark = max_i64(batch->watermark, watermark);
    return true;
}
