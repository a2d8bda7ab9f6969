/* Questions to the brokers about the topic. Each waits a few seconds at most, and then fails with
 * ERR_BUSY. The connection is one FOR_PROBE; once it is cancelled, they fail with ERR_CANCELLED. */
#pragma once

#include "ingest/kafka/connection.h"
#include "ingest/kafka/offsets.h"

/* What a probe found of one partition. */
struct finding {
    int32_t leader;
    rd_kafka_resp_err_t failure; /* if there is one, the offsets are unknown */
    int64_t start, end;          /* the end counts the records of open transactions too */
    int64_t sought;              /* set by topic_probe_find_instant */
    struct anchor awaited;       /* while that message is being fetched */
};

/* Starts as {0}. */
struct topic_probe {
    size_t count; /* of partitions; 0 if there is no such topic */
    struct finding *partitions;
    bool contradicts; /* some partition has lost records that the checkpoint knows of */
};

/* Finds where each partition starts and ends, and checks that against `offsets` and its
 * anchors. A partition whose leader doesn't answer fails alone. The caller calls topic_probe_free
 * even after a failure. */
bool topic_probe_take(struct connection *connection, const struct offsets *offsets,
                      struct topic_probe *probe, struct error *err);
void topic_probe_free(struct topic_probe *probe);

/* Fails with ERR_BUSY if some partition has failed. */
bool topic_probe_check_complete(struct connection *connection, const struct topic_probe *probe,
                                struct error *err);
/* Adds the new partitions to `offsets`, and notes each one's end and whether it can be read.
 */
bool topic_probe_update_offsets(const struct topic_probe *probe, struct offsets *offsets,
                                struct error *err);

/* Sets each partition's `sought` to the first offset that was written at `instant` or later, or to
 * its end. */
bool topic_probe_find_instant(struct connection *connection, struct topic_probe *probe,
                              int64_t instant, struct error *err);

struct anchor anchor_of(const rd_kafka_message_t *message);
