/* The spool holds the clicks that the topic didn't take in time. It is a click log, and this sends
 * it on, one stretch after another. The file `sent` says how far that has got; a crash only has the
 * last few clicks sent again, and the counter drops those as repeats. For one thread at a time. */
#pragma once

#include "ingest/clicks/log/click_log.h"
#include "ingest/kafka/shipment.h"

/* Starts as {0}. */
struct spool {
    struct click_log *log;
    struct fs *fs;
    struct path directory;

    pthread_mutex_t lock;                 /* lets any thread read `place` */
    struct log_place place, stored_place; /* of the first click that isn't delivered */
    int64_t stored_ms;
    _Atomic uint64_t sent_bytes; /* of the log, since the start */

    struct shipment *shipment; /* the stretch in hand, or NULL */
    struct buffer entries;
    struct log_place stretch_end;
    uint64_t stretch_bytes;
    int64_t latency_us, measured_ms; /* of the quickest click in the last stretch */
    int64_t began_ms, retry_ms;
};

/* The caller calls spool_close even after a failure. */
bool spool_open(struct spool *spool, const struct click_log_options *options, struct error *err);
/* librdkafka must make no more reports. */
void spool_close(struct spool *spool);

/* Moves on as far as it can without waiting. Fails while the topic refuses clicks. */
bool spool_send(struct spool *spool, rd_kafka_topic_t *topic, struct error *err);
/* The bytes that are still to be sent. Safe from any thread. */
uint64_t spool_backlog(struct spool *spool);
