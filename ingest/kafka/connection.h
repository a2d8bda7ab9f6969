/* A librdkafka client, with the settings that would lose data in silence put right. */
#pragma once

#include "ingest/kafka/offsets.h"
#include "storage/base/error.h"
#include "storage/base/text/text.h"

#include <librdkafka/rdkafka.h>
#include <stdatomic.h>

struct kafka_property {
    const char *name, *value;
};

/* All of it is borrowed. */
struct kafka_settings {
    const char *brokers, *topic;
    const char *group; /* unless the properties name one */
    const struct kafka_property *properties;
    size_t property_count;
};

/* Fails with ERR_INVALID if librdkafka refuses a property, or exactness depends on it. */
bool kafka_settings_check(const struct kafka_settings *settings, struct error *err);
/* Logs what won't work with the librdkafka that is linked. */
void kafka_settings_warn(const struct kafka_settings *settings);
const char *kafka_settings_group(const struct kafka_settings *settings);

enum connection_role {
    FOR_INTAKE, /* it reads committed records only */
    FOR_PROBE,  /* it sees where the log really ends, and reads very little */
    FOR_GROUP,  /* it reads nothing, and only commits offsets */
    FOR_PRODUCER,
};

/* For one thread at a time. Secrets are taken out of all that it logs or reports. */
struct connection {
    const struct kafka_settings *settings;
    rd_kafka_t *kafka;        /* NULL while it is closed */
    atomic_bool is_cancelled; /* any thread may set it, so that no more questions are asked */
};

/* Doesn't wait for a broker. */
bool connection_open(struct connection *connection, const struct kafka_settings *settings,
                     enum connection_role role, struct error *err);
/* The same for a producer, which any thread may give messages to. rd_kafka_poll calls `on_delivery`
 * for each. */
typedef void delivery_report(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *context);
bool connection_open_producer(struct connection *connection, const struct kafka_settings *settings,
                              delivery_report *on_delivery, struct error *err);
/* All its messages must have been destroyed. Waits a moment at most. */
void connection_close(struct connection *connection);

/* The next message or error of a partition, which the caller destroys; NULL if none comes in time.
 * An error of the consumer group only becomes the complaint, since reading doesn't need the group.
 */
rd_kafka_message_t *connection_poll(struct connection *connection, int timeout_ms);
/* Drops all that has been fetched, and so brings the complaint up to date. */
void connection_drain(struct connection *connection);
/* librdkafka's last complaint, as far as it has been polled. The caller may empty it. */
char *connection_complaint(struct connection *connection);

/* What an error from connection_poll means for its partition; NOT_STOPPED if librdkafka retries. */
enum stop_cause stop_cause_of(rd_kafka_resp_err_t code);

/* Fails with ERR_BUSY unless `code` is none; `action` is as in "list the partitions". */
bool connection_check(struct connection *connection, rd_kafka_resp_err_t code, const char *action,
                      struct error *err);
