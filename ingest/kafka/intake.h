/* Fetches messages, and stores their rows together with the checkpoint that follows them. For
 * one thread at a time. */
#pragma once

#include "ingest/kafka/click_sink.h"
#include "ingest/kafka/connection.h"
#include "ingest/kafka/offsets.h"
#include "ingest/parse/spelling.h"
#include "storage/store.h"

/* The first four must be set; the rest starts zeroed. */
struct intake {
    struct store *store;
    const struct kafka_settings *settings;
    const struct input_rules *rules;
    struct click_sink *clicks; /* NULL for a topic of totals */

    struct connection connection;
    LIST(rd_kafka_message_t *) held; /* fetched, and not stored yet */
    struct buffer stored;            /* the checkpoint that the store has */
    _Atomic uint64_t messages, tombstones, superseded;
    _Atomic rd_kafka_resp_err_t refusal; /* what fetching has met since it last worked */
};

void intake_close(struct intake *intake);

/* Waits a little for messages of the readable partitions, stores them, and moves `offsets`
 * past them. After a failure the caller drops `offsets`, and the same messages are tried
 * again by the next call. */
bool intake_take(struct intake *intake, struct offsets *offsets, struct error *err);
/* Copies the checkpoint that was last stored, which may be empty. */
bool intake_read_checkpoint(struct intake *intake, struct buffer *value, struct error *err);
/* Holds asOf as far as `offsets` call for, until the next write. */
bool intake_hold(struct intake *intake, const struct offsets *offsets, struct error *err);
/* Stores a checkpoint with no rows. */
bool intake_save(struct intake *intake, const struct offsets *offsets, struct error *err);
/* Forgets all that was fetched. The next take starts where its checkpoint says. */
void intake_restart(struct intake *intake);
