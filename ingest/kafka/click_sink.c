#include "ingest/kafka/click_sink.h"

bool click_sink_open(struct click_sink *sink, struct error *err) {
    pthread_mutex_init(&sink->lock, NULL);
    return click_log_checkpoints(pipeline_log(sink->pipeline), &sink->checkpoints, err);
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

void click_sink_hold(struct click_sink *sink, const char *topic, int64_t held_at) {
    pthread_mutex_lock(&sink->lock);
    struct topic_hold *hold = sink->holds;
    while (hold->topic && strcmp(hold->topic, topic) != 0) hold++;
    *hold = (struct topic_hold){topic, held_at};
    pthread_mutex_unlock(&sink->lock);
}

static int64_t earliest_hold(const struct click_sink *sink, struct text topic, int64_t held_at) {
    for (const struct topic_hold *hold = sink->holds;
         hold < sink->holds + MOST_CLICK_TOPICS && hold->topic; hold++)
        if (!text_is(topic, hold->topic)) held_at = min_i64(held_at, hold->held_at);
    return held_at;
}

bool click_sink_save(struct click_sink *sink, struct saving *saving, struct checkpoint checkpoint,
                     int64_t held_at, struct error *err) {
    if (saving->count && !pipeline_await_room(sink->pipeline, err)) return false;
    struct buffer next = {0};
    pthread_mutex_lock(&sink->lock);
    const bool ok = buffer_set(&next, buffer_text(&sink->checkpoints), err) &&
                    checkpoints_put(&next, checkpoint, err) &&
                    click_log_save_with_trailer(
                        pipeline_log(sink->pipeline), saving,
                        (struct trailer){.held_at = earliest_hold(sink, checkpoint.name, held_at),
                                         .checkpoints = buffer_text(&next)},
                        err);
    if (ok) buffer_swap(&sink->checkpoints, &next);
    pthread_mutex_unlock(&sink->lock);
    buffer_free(&next);
    return ok;
}

int64_t click_sink_safe_rereading(struct click_sink *sink, int64_t newest) {
    return max_i64(
        newest - min_i64(pipeline_status(sink->pipeline).counter.covered_seconds / 2, HOUR_SECONDS),
        0);
}
