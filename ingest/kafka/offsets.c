#include "ingest/kafka/offsets.h"

#include "storage/snapshot/snapshot.h"

#include <stdlib.h>

static const struct {
    const char *name, *advice;
} causes[STOP_CAUSES] = {
    [STOP_OUT_OF_RANGE] =
        {"out_of_range", "the next offset is out of range, as when records are deleted before "
                         "they are read; POST /v1/admin/kafka/seek to go on with what is left, and "
                         "mend the gap with a run"},
    [STOP_TOPIC_REPLACED] = {"topic_replaced", "the topic was deleted, made anew or cut back; POST "
                                               "/v1/admin/kafka/seek to read what it holds now"},
    [STOP_ALL_REJECTED] = {"all_rejected",
                           "a long stretch of messages was all rejected; see /v1/rejects, mend the "
                           "config or the producer, and POST /v1/admin/kafka/seek"},
    [STOP_UNREADABLE] = {"unreadable",
                         "a batch of records is corrupt, or in a form that librdkafka can't read; "
                         "POST /v1/admin/kafka/seek to try again, or to an instant after it"},
    [STOP_REREAD_FAILED] = {"reread_failed",
                            "records that arrived between a correction's staging and its commit "
                            "can't be read again, so its range may be too low; POST "
                            "/v1/admin/kafka/seek to go on with what is left, and mend the range "
                            "with another run"},
};

const char *stop_cause_name(enum stop_cause cause) { return causes[cause].name; }
const char *stop_cause_advice(enum stop_cause cause) { return causes[cause].advice; }

bool offsets_copy(struct offsets *to, const struct offsets *from, struct error *err) {
    *to = (struct offsets){from->topic_hash, from->generation, from->reread, {0}};
    for (size_t p = 0; p < from->partitions.count; p++)
        if (!list_push(&to->partitions, from->partitions.items[p], err)) return false;
    return true;
}

void offsets_free(struct offsets *offsets) {
    free(offsets->partitions.items);
    *offsets = (struct offsets){0};
}

void offsets_mark_replaced(struct offsets *offsets) {
    offsets->generation++;
    for (size_t p = 0; p < offsets->partitions.count; p++) {
        struct position *position = &offsets->partitions.items[p];
        position->stop = STOP_TOPIC_REPLACED;
        position->anchor = position->older_anchor = (struct anchor){0};
    }
}

bool offsets_is_replaced(const struct offsets *offsets) {
    return offsets->partitions.count && offsets->partitions.items[0].stop == STOP_TOPIC_REPLACED;
}

bool offsets_is_rereading(const struct offsets *offsets) {
    for (size_t p = 0; p < offsets->partitions.count; p++)
        if (position_is_rereading(&offsets->partitions.items[p])) return true;
    return false;
}

int64_t offsets_hold(const struct offsets *offsets) {
    int64_t hold = offsets_is_rereading(offsets) ? offsets->reread.earliest : NOT_HELD;
    for (size_t p = 0; p < offsets->partitions.count; p++) {
        const struct position *position = &offsets->partitions.items[p];
        if (position->stop || position->is_unreachable || position->next < position->end)
            hold = min_i64(hold, position->newest_minute);
    }
    return max_i64(hold, HELD_AT_NOTHING);
}

void offsets_encode(const struct offsets *offsets, struct buffer *out) {
    const size_t count = offsets->partitions.count;
    const uint64_t head[] = {offsets->topic_hash, offsets->generation, 0, 0, 0, count};
    for (size_t i = 0; i < COUNT_OF(head); i++) buffer_add_varint(out, head[i]);
    for (size_t p = 0; p < count; p++) {
        const struct position *at = &offsets->partitions.items[p];
        const int64_t fields[] = {at->next,   at->end,         at->newest_minute, at->stop,
                                  at->streak, at->streak_from, at->forgiven_to};
        for (size_t i = 0; i < COUNT_OF(fields); i++) buffer_add_varint(out, (uint64_t)fields[i]);
    }
    buffer_add_varint(out, offsets->reread.after);
    buffer_add_varint(out, offsets->reread.through);
    buffer_add_varint(out, (uint64_t)offsets->reread.earliest);
    for (size_t p = 0; p < count; p++) {
        const struct position *at = &offsets->partitions.items[p];
        const int64_t fields[] = {at->anchor.offset, at->reread_from, at->reread_to,
                                  at->is_unreachable, at->awaits_start};
        buffer_add_varint(out, at->anchor.fingerprint);
        for (size_t i = 0; i < COUNT_OF(fields); i++) buffer_add_varint(out, (uint64_t)fields[i]);
    }
}

static int64_t take_count(struct cursor *in) {
    const uint64_t value = cursor_varint(in);
    in->failed |= value > INT64_MAX;
    return (int64_t)(value & INT64_MAX);
}

static void decode_format_2_fields(struct offsets *offsets, struct cursor *in) {
    offsets->reread.after = cursor_varint(in);
    offsets->reread.through = cursor_varint(in);
    offsets->reread.earliest = take_count(in);
    for (size_t p = 0; p < offsets->partitions.count; p++) {
        struct position *at = &offsets->partitions.items[p];
        at->anchor.fingerprint = cursor_varint(in);
        at->anchor.offset = take_count(in);
        at->reread_from = take_count(in);
        at->reread_to = take_count(in);
        at->is_unreachable = cursor_bounded(in, 1);
        at->awaits_start = cursor_bounded(in, 1);
    }
}

bool offsets_decode(struct offsets *offsets, struct text bytes, struct error *err) {
    struct cursor in = cursor_over(bytes);
    offsets->topic_hash = cursor_varint(&in);
    offsets->generation = cursor_varint(&in);
    struct anchor anchor = {.fingerprint = cursor_varint(&in)};
    const uint32_t anchored_partition = cursor_bounded(&in, INT32_MAX);
    anchor.offset = take_count(&in);
    for (uint32_t left = cursor_bounded(&in, bytes.size); left > 0; left--) {
        struct position at = {.next = take_count(&in)};
        at.end = take_count(&in);
        at.newest_minute = take_count(&in);
        at.stop = cursor_bounded(&in, STOP_CAUSES - 1);
        at.streak = take_count(&in);
        at.streak_from = take_count(&in);
        at.forgiven_to = take_count(&in);
        if (offsets->partitions.count == anchored_partition) at.anchor = anchor;
        if (!list_push(&offsets->partitions, at, err)) return false;
    }
    offsets->reread.through = UNKNOWN_COMMIT_ORDER;
    if (cursor_left(&in)) decode_format_2_fields(offsets, &in);
    return (!in.failed && !cursor_left(&in)) ||
           error_set(err, ERR_CORRUPT, "the stored Kafka offsets are damaged");
}
