/* One write's worth of Kafka messages, parsed into a batch of totals or a collection of clicks. */
#pragma once

#include "ingest/kafka/click_sink.h"
#include "ingest/kafka/message.h"

#include <librdkafka/rdkafka.h>

/* What became of one message. Its rows have its index + 1 for their line. */
struct delivery {
    uint32_t partition;
    int64_t offset, written_at;
    uint32_t rows;
    uint32_t rejected; /* through a fault of their own */
    uint32_t excused;  /* or rejected because their total is gone, damaged or erased */
};

/* It points into itself and into its messages, so neither may move. */
struct load {
    struct batch_source source;
    const char *topic;
    uint64_t generation; /* of the topic; offsets compare only within one */
    struct delivery *deliveries;
    uint32_t count; /* of the messages that were added */

    struct batch *batch; /* for clicks, it has only the rejects */
    struct recorder *recorder;
    struct message_reader reader;

    struct click_sink *clicks; /* NULL for totals */
    union {
        struct {
            struct batch totals;
            struct recorder totals_recorder;
        };
        struct {
            struct collection collection;
            struct saving saving;
            unsigned epoch;
        };
    };
};

/* Makes room for `most` messages. The caller calls load_free even after a failure. */
bool load_init(struct load *load, const struct input_rules *rules, const char *topic,
               uint64_t generation, size_t most, struct error *err);
/* The same for a topic of clicks. */
bool load_init_clicks(struct load *load, struct click_sink *clicks, const char *topic, size_t most,
                      struct error *err);
void load_free(struct load *load);

/* Adds the rows of a message that is no tombstone, and raises `newest_minute` to the latest of
 * their starts and its watermark or, for clicks, to its own timestamp. Fails only with ERR_NOMEM.
 */
bool load_add(struct load *load, const rd_kafka_message_t *message, int64_t *newest_minute,
              struct error *err);
