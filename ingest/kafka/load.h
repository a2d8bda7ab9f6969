/* One write's worth of messages, parsed into a batch. */
#pragma once

#include "ingest/kafka/message.h"

#include <librdkafka/rdkafka.h>

/* It points into itself and into its messages, so neither may move. */
struct load {
    struct batch batch;
    struct consignment consignment;
    struct recorder recorder;
    struct message_reader reader;
    uint32_t deliveries; /* the messages that were added */
};

/* Makes room for `most` messages. The caller calls load_free even after a failure. */
bool load_init(struct load *load, const struct input_rules *rules, const char *topic,
               uint64_t generation, size_t most, struct error *err);
void load_free(struct load *load);

/* Adds the rows of a message that is no tombstone, and raises `newest_minute` to the latest of
 * their starts and its watermark. Fails only with ERR_NOMEM. */
bool load_add(struct load *load, const rd_kafka_message_t *message, int64_t *newest_minute,
              struct error *err);
