/* A collector's outlet to a topic. A click is saved when all the brokers in sync have it or, if
 * that takes over 10 ms, when it is in the spool (spool.h). While the topic is slow, and for large
 * bodies, clicks go straight to the spool. Safe from any thread. */
#pragma once

#include "ingest/clicks/collector.h"
#include "ingest/kafka/connection.h"

struct producer;

/* Doesn't wait for a broker. The spool is a folder in `directory`. `settings` must outlive the
 * producer. */
bool producer_start(const struct kafka_settings *settings, const char *directory, struct pool *pool,
                    struct producer **out, struct error *err);
/* Gives the spool a moment to empty, and ends the background work. No click may be on its way in.
 * The pool may then be stopped. Accepts NULL. */
void producer_stop(struct producer *producer);
/* Accepts NULL. */
void producer_close(struct producer *producer);

const struct outlet *producer_outlet(const struct producer *producer);

struct producer_status {
    uint64_t spool_bytes; /* that are still to be sent */
    uint64_t spooled;     /* clicks, since the start */
    struct error trouble; /* ERR_NONE unless sending from the spool is failing */
};

struct producer_status producer_status(struct producer *producer);
/* Waits until the topic has all the clicks that are saved so far. Fails with ERR_BUSY if the spool
 * stops moving for that long. */
bool producer_await_sent(struct producer *producer, int patience_ms, struct error *err);
