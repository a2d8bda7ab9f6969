/* The counter reads the click log in order, drops repeats, applies the rules, and adds the rest to
 * the store. Its place in the log is a checkpoint in the same commit as those increments, so each
 * record is counted once whatever crashes follow. Safe from any thread. */
#pragma once

#include "ingest/clicks/click_counts.h"
#include "ingest/clicks/counter/history.h"
#include "storage/store.h"

/* Where the store's checkpoint says that the counter is; {0} before its first commit. */
bool counter_read_place(struct store *store, struct log_place *place, struct error *err);

/* Copies the topics' checkpoints as of that place. They are in the log too, but that may be
 * damaged. */
bool counter_read_topics(struct store *store, struct buffer *checkpoints, struct error *err);

/* What it points at must outlive the counter. */
struct counter_options {
    struct store *store;
    struct click_log *log;
    const struct click_format *format;
    struct history_options history;
    bool reads_topics; /* so their backlog holds asOf too */
    struct click_counts *counts;
    struct pool *pool; /* may be NULL */
};

struct counter;

/* It is quick: the history is loaded by the first step. */
bool counter_open(const struct counter_options *options, struct counter **out, struct error *err);
/* Accepts NULL. */
void counter_close(struct counter *counter);

/* Counts the next stretch of the log, if there is one, under these rules. After a failure, the next
 * step tries the same clicks again. */
bool counter_step(struct counter *counter, struct rules *rules, bool *has_more, struct error *err);

struct counter_status {
    struct saved_range saved; /* it has no more use for the log's files up to the last of these */
    uint64_t backlog_bytes;
    uint64_t unread_bytes; /* the same, without what is being committed */
    int64_t lag_seconds;
    uint64_t ids;
    int64_t wanted_seconds, covered_seconds; /* for how long an id should be remembered, and is */
    int64_t forgotten_to; /* the last arrival whose id was forgotten early, or 0 */
};

struct counter_status counter_status(struct counter *counter);
/* Removes the saved files whose clicks are all forgotten. One call at a time. */
bool counter_drop_forgotten(struct counter *counter, struct error *err);
