/* Feeds a store from a topic of totals, or the click log from a topic of clicks, in the background.
 * One task takes messages in. Another probes the topic every few seconds: for new partitions, for
 * the lag, and for signs that it is no longer the topic that was being read. Safe from any thread.
 */
#pragma once

#include "ingest/kafka/click_sink.h"
#include "ingest/kafka/connection.h"
#include "ingest/kafka/offsets.h"
#include "ingest/kafka/seek.h"
#include "ingest/parse/spelling.h"
#include "storage/store.h"

struct feed;

/* What it points at must outlive the feed. */
struct feed_options {
    struct store *store;
    const struct kafka_settings *settings;
    const struct input_rules *rules;
    struct click_sink *clicks; /* NULL for a topic of totals */
};

/* Doesn't wait for a broker, and reads nothing until feed_start. */
bool feed_open(const struct feed_options *options, struct feed **out, struct error *err);
void feed_start(struct feed *feed, struct pool *pool);
/* Ends every wait for the brokers, since the server is stopping. Accepts NULL. */
void feed_cancel(struct feed *feed);
/* Accepts NULL. */
void feed_stop(struct feed *feed);

const char *feed_topic(const struct feed *feed);

enum feed_state {
    FEED_CONNECTING,
    FEED_RUNNING,
    FEED_STOPPED,     /* some partition is */
    FEED_UNREACHABLE, /* the broker or some partition is, or there is no such topic yet */
    FEED_WAITING,     /* for the store */
    FEED_STATES,
};

const char *feed_state_name(enum feed_state state);

struct feed_status {
    const struct kafka_settings *settings;
    enum feed_state state;
    struct error trouble; /* ERR_NONE while all is well */
    struct offsets offsets;
    int64_t lag;
    uint64_t messages, tombstones, superseded; /* since the start */
};

/* The caller frees `status->offsets`, even after a failure. */
bool feed_status(struct feed *feed, struct feed_status *status, struct error *err);

/* Sets stopped partitions going again. Unless it only resumes, all partitions go back to the place
 * given; only a stopped one ever goes forward. A topic of clicks never goes back. Fails with
 * ERR_BUSY if a leader can't be asked. */
bool feed_seek(struct feed *feed, struct seek seek, struct error *err);

/* Waits until all that the topic has now is taken in. Fails with ERR_BUSY if a leader can't be
 * asked, or reading stops for that long. */
bool feed_await_end(struct feed *feed, int patience_ms, struct error *err);

/* Where the topic ends now (ingest/kafka/replay_cutoff.h). Fails with ERR_BUSY if a leader can't
 * be asked. */
bool feed_replay_cutoff(struct feed *feed, struct buffer *cutoff, struct error *err);

/* Waits, for five seconds at most, until the rows that committed corrections wiped have been read
 * again (reread.h). If they haven't, it returns false; the reread goes on, and
 * holds asOf until it ends. Accepts NULL. */
bool feed_await_reread(struct feed *feed);
