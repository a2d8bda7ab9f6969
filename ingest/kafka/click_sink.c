#include "ingest/kafka/click_sink.h"

/* The log is never behind the store, unless it was repaired. */
bool click_sink_open(struct click_sink *sink, struct error *err) {
    pthread_mutex_init(&sink->lock, NULL);
    struct buffer counted = {0};
    const bool ok = click_log_checkpoints(pipeline_log(sink->pipeline), &sink->checkpoints, err) &&
                    counter_read_topics(sink->collector->store, &counted, err);
    if (trailer_serial(buffer_text(&counted)) > trailer_serial(buffer_text(&sink->checkpoints)))
        buffer_swap(&sink->checkpoints, &counted);
    buffer_free(&counted);
    return ok;
}

void click_sink_close(struct click_sink *sink) { buffer_free(&sink->checkpoints); }

bool click_sink_read_checkpoint(struct click_sink *sink, const char *topic, struct buffer *value,
                                struct error *err) {
    pthread_mutex_lock(&sink->lock);
    const bool ok =
        buffer_set(value, checkpoints_find(buffer_text(&sink->checkpoints), text_of(topic)), err);
    pthread_mutex_unlock(&sink->lock);
    return ok;
}

static void set_hold(struct click_sink *sink, const char *topic, int64_t held_at) {
    struct topic_hold *hold = sink->holds;
    while (hold->topic && strcmp(hold->topic, topic) != 0) hold++;
    *hold = (struct topic_hold){topic, held_at};
}

void click_sink_hold(struct click_sink *sink, const char *topic, int64_t held_at) {
    pthread_mutex_lock(&sink->lock);
    set_hold(sink, topic, held_at);
    pthread_mutex_unlock(&sink->lock);
}

static int64_t earliest_hold(const struct click_sink *sink, const char *topic, int64_t held_at) {
    for (const struct topic_hold *hold = sink->holds;
         hold < sink->holds + MOST_CLICK_TOPICS && hold->topic; hold++)
        if (strcmp(hold->topic, topic) != 0) held_at = min_i64(held_at, hold->held_at);
    return held_at;
}

static bool next_checkpoints(const struct click_sink *sink, struct checkpoint checkpoint,
                             struct buffer *next, struct error *err) {
    const uint64_t serial = trailer_serial(buffer_text(&sink->checkpoints)) + 1;
    const struct text serial_bytes = {(const char *)&serial, sizeof serial};
    return buffer_set(next, buffer_text(&sink->checkpoints), err) &&
           checkpoints_put(next, checkpoint, err) &&
           checkpoints_put(next, (struct checkpoint){TEXT(SERIAL_NAME), serial_bytes}, err);
}

/* The hold changes under the same lock. Otherwise two topics that catch up at once could each
 * write the other's old hold, and no later record would lift it. */
bool click_sink_save(struct click_sink *sink, struct saving *saving, const char *topic,
                     struct text checkpoint, int64_t held_at, struct error *err) {
    if (saving->count && !pipeline_await_room(sink->pipeline, err)) return false;
    struct buffer next = {0};
    pthread_mutex_lock(&sink->lock);
    const bool ok =
        next_checkpoints(sink, (struct checkpoint){text_of(topic), checkpoint}, &next, err) &&
        click_log_save_with_trailer(pipeline_log(sink->pipeline), saving,
                                    (struct trailer){.held_at = earliest_hold(sink, topic, held_at),
                                                     .checkpoints = buffer_text(&next)},
                                    err);
    if (ok) {
        buffer_swap(&sink->checkpoints, &next);
        set_hold(sink, topic, held_at);
    }
    pthread_mutex_unlock(&sink->lock);
    buffer_free(&next);
    return ok;
}

int64_t click_sink_safe_rereading(struct click_sink *sink, int64_t newest) {
    const struct counter_status counter = pipeline_status(sink->pipeline).counter;
    return max_i64(newest - min_i64(counter.wanted_seconds / 2, HOUR_SECONDS),
                   min_i64(counter.forgotten_to + 1, newest + MINUTE_SECONDS));
}
