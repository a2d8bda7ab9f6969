/* Takes the clicks of some topics into the click log. Each record of the log has the offsets that
 * follow its clicks, so an offset is taken in once; and the log fixes the order of the partitions,
 * so the counter decides alike after a crash. Safe from any thread. */
#pragma once

#include "ingest/clicks/pipeline.h"

enum { MOST_CLICK_TOPICS = 16 };

/* Set the first two; then call click_sink_open. */
struct click_sink {
    struct pipeline *pipeline;
    struct collector *collector;

    pthread_mutex_t lock; /* guards what follows, and is held while a record is saved */
    struct buffer checkpoints;
    struct topic_hold {
        const char *topic;
        int64_t held_at;
    } holds[MOST_CLICK_TOPICS];
};

/* The caller calls click_sink_close even after a failure. */
bool click_sink_open(struct click_sink *sink, struct error *err);
/* Accepts one that is still zeroed. */
void click_sink_close(struct click_sink *sink);

/* Copies the topic's checkpoint, which may be empty. */
bool click_sink_read_checkpoint(struct click_sink *sink, const char *topic, struct buffer *value,
                                struct error *err);
/* Notes how early the clicks that the topic still has may have arrived, as offsets_hold gives it.
 * `topic` must outlive the sink. */
void click_sink_hold(struct click_sink *sink, const char *topic, int64_t held_at);
/* Saves the clicks, which may be none, in one step with the topic's checkpoint and its hold. */
bool click_sink_save(struct click_sink *sink, struct saving *saving, const char *topic,
                     struct text checkpoint, int64_t held_at, struct error *err);

/* A topic that was replaced may still have some of the same records. Those from this instant on can
 * be read again, since their ids are remembered or they were never read. `newest` is the minute of
 * the last arrival that was read. */
int64_t click_sink_safe_rereading(struct click_sink *sink, int64_t newest);
