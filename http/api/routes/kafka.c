/* What operators see of the topic, and how they steer it. */
#include "http/api/reply.h"
#include "http/api/request/control.h"
#include "http/api/route.h"

static struct text text_or_null(const char *string) {
    return string && *string ? text_of(string) : (struct text){0};
}

static enum feed_state state_of(const struct position *position) {
    return position->stop             ? FEED_STOPPED
           : position->is_unreachable ? FEED_UNREACHABLE
                                      : FEED_RUNNING;
}

static const char *message_of(const struct position *position) {
    return state_of(position) == FEED_UNREACHABLE
               ? "its leader is missing or doesn't answer, so its end and lag are the last known"
               : stop_cause_advice(position->stop);
}

static void write_partition(struct buffer *out, size_t number, const struct position *position) {
    json_open_object(out, NULL);
    json_add_number(out, "partition", number);
    json_add_text(out, "state", text_of(feed_state_name(state_of(position))));
    json_add_number(out, "offset", (uint64_t)position->next);
    json_add_number(out, "end", (uint64_t)position->end);
    json_add_number(out, "lag", (uint64_t)position_lag(position));
    json_add_text(out, "cause", text_or_null(stop_cause_name(position->stop)));
    json_add_text(out, "message", text_or_null(message_of(position)));
    json_close_object(out);
}

bool write_kafka_status(struct buffer *out, struct feed *feed, struct error *err) {
    if (!feed) {
        json_add_null(out, NULL);
        return true;
    }
    struct feed_status status;
    const bool ok = feed_status(feed, &status, err);
    json_open_object(out, NULL);
    json_add_text(out, "topic", text_of(status.settings->topic));
    json_add_text(out, "group", text_of(kafka_settings_group(status.settings)));
    json_add_text(out, "state", text_of(feed_state_name(status.state)));
    json_add_text(out, "message", text_or_null(status.trouble.message));
    json_add_number(out, "lag", (uint64_t)status.lag);
    json_add_number(out, "messages", status.messages);
    json_add_number(out, "tombstones", status.tombstones);
    json_add_number(out, "superseded", status.superseded);
    json_open_array(out, "partitions");
    for (size_t p = 0; p < status.offsets.partitions.count; p++)
        write_partition(out, p, &status.offsets.partitions.items[p]);
    json_close_array(out);
    json_close_object(out);
    offsets_free(&status.offsets);
    return ok;
}

static bool read_seek(json_t *body, struct seek *seek, struct error *err) {
    char digits[U64_DIGITS];
    struct text to;
    struct instant instant;
    struct error cause;
    if (!control_word(body, "to", digits, &to, err)) return false;
    seek->kind = !to.data || text_is(to, "resume") ? SEEK_RESUME
                 : text_is(to, "earliest")         ? SEEK_EARLIEST
                                                   : SEEK_INSTANT;
    if (seek->kind != SEEK_INSTANT) return true;
    uint64_t number;
    if (text_to_u64(to, &number) && number < EARLIEST_START)
        return error_set(err, ERR_INVALID,
                         "to must be earliest, resume or an instant, not an offset");
    if (!instant_parse(to, (struct time_style){.zone = zone_utc()}, &instant, &cause))
        return error_set(err, ERR_INVALID,
                         "to must be earliest, resume or an instant, but \"%.*s\" %.200s",
                         TEXT_SHOWN(to), cause.message);
    seek->instant = max_i64(instant.seconds, 0);
    return true;
}

/* A seek with no `topic` goes to every topic, even if an earlier one fails. One to an instant goes
 * only to the first, since it may pass over records. The reply is of the first. */
static bool seek_topics(const struct service_options *options, struct text topic, struct seek seek,
                        struct buffer *out, struct error *err) {
    struct feed *first = NULL;
    struct error later;
    bool ok = true;
    for (size_t i = 0; i <= options->clicks.topic_count; i++) {
        struct feed *feed = i ? options->clicks.topics[i - 1] : options->feed;
        if (!feed || (topic.data && !text_is(topic, feed_topic(feed)))) continue;
        if (!first || seek.kind != SEEK_INSTANT) ok &= feed_seek(feed, seek, ok ? err : &later);
        if (!first) first = feed;
    }
    if (first) return ok && write_kafka_status(out, first, err);
    return topic.data ? error_set(err, ERR_CONFLICT, "this server reads no topic \"%.*s\"",
                                  TEXT_SHOWN(topic))
                      : error_set(err, ERR_CONFLICT, "this server reads no topic");
}

bool route_seek(struct call *call, struct error *err) {
    static const char *const keys[] = {"to", "topic", NULL};

    json_t *body = control_read(call, keys, err);
    struct seek seek = {0};
    char digits[U64_DIGITS];
    struct text topic;
    const bool ok = body && read_seek(body, &seek, err) &&
                    control_word(body, "topic", digits, &topic, err) &&
                    seek_topics(&call->api->options, topic, seek, &call->exchange->reply, err);
    json_decref(body);
    buffer_add_char(&call->exchange->reply, '\n');
    return ok && buffer_check(&call->exchange->reply, err);
}
