#include "ingest/kafka/intake.h"

#include "ingest/kafka/load.h"
#include "ingest/kafka/reread.h"
#include "ingest/kafka/topic_probe.h"
#include "ingest/totals/doubts.h"
#include "storage/base/log.h"
#include "storage/base/time/clock.h"

#include <inttypes.h>
#include <stdlib.h>

/* Each write costs a sync and a segment, so messages are gathered for a moment. With one row in
 * each, they stay a small write, so a feed that is catching up doesn't wait behind a backfill. */
enum { GATHER_MS = 100, MOST_HELD_MESSAGES = SMALL_WRITE_ROWS, MOST_HELD_BYTES = 16 << 20 };
enum { LONGEST_STREAK = 1000 };

static void release_first(struct intake *intake, size_t count) {
    if (!count) return;
    for (size_t i = 0; i < count; i++) rd_kafka_message_destroy(intake->held.items[i]);
    intake->held.count -= count;
    memmove(intake->held.items, intake->held.items + count, intake->held.count * sizeof(void *));
}

/* librdkafka can also seek, pause and reassign, but some versions then skip or repeat messages. */
void intake_restart(struct intake *intake) {
    release_first(intake, intake->held.count);
    connection_close(&intake->connection);
}

void intake_close(struct intake *intake) {
    intake_restart(intake);
    free(intake->held.items);
    buffer_free(&intake->stored);
}

static bool connect_at(struct intake *intake, const struct offsets *offsets, struct error *err) {
    struct connection *connection = &intake->connection;
    if (!connection_open(connection, intake->settings, FOR_INTAKE, err)) return false;
    rd_kafka_topic_partition_list_t *list =
        rd_kafka_topic_partition_list_new((int)offsets->partitions.count);
    for (size_t p = 0; p < offsets->partitions.count; p++)
        if (position_is_readable(&offsets->partitions.items[p]))
            rd_kafka_topic_partition_list_add(list, intake->settings->topic, (int32_t)p)->offset =
                position_fetch_offset(&offsets->partitions.items[p]);
    const bool ok = connection_check(connection, rd_kafka_assign(connection->kafka, list),
                                     "take the partitions", err);
    rd_kafka_topic_partition_list_destroy(list);
    if (!ok) connection_close(connection);
    return ok;
}

static bool gather(struct intake *intake, struct error *err) {
    const int64_t deadline_ms = clock_steady_ms() + GATHER_MS;
    if (!list_reserve(&intake->held, MOST_HELD_MESSAGES, err)) return false;
    for (size_t bytes = 0; intake->held.count < MOST_HELD_MESSAGES && bytes < MOST_HELD_BYTES;) {
        const int64_t left_ms = deadline_ms - clock_steady_ms();
        rd_kafka_message_t *message =
            left_ms > 0 ? connection_poll(&intake->connection, (int)left_ms) : NULL;
        if (!message) break;
        intake->held.items[intake->held.count++] = message;
        bytes += message->key_len + message->len;
    }
    return true;
}

/* The held messages that one call of intake_take stores. */
struct take {
    struct offsets *offsets;
    struct load load;                        /* those that are read for the first time */
    LIST(const rd_kafka_message_t *) reread; /* those that are read again for a correction */
    size_t count;
    uint32_t tombstones;
};

/* A stopped partition goes back to where the stretch began, so that none of it is passed over. */
static void count_streak(const struct delivery *delivery, struct offsets *offsets) {
    struct position *position = &offsets->partitions.items[delivery->partition];
    if (position->stop || delivery->offset < position->forgiven_to) return;
    if (delivery->rows > delivery->rejected + delivery->excused)
        position->streak = 0;
    else if (delivery->rejected && position->streak++ == 0)
        position->streak_from = delivery->offset;
    if (position->streak < LONGEST_STREAK) return;
    position->stop = STOP_ALL_REJECTED;
    position->next = position->streak_from;
    position->forgiven_to = delivery->offset + 1;
    position->streak = 0;
}

static bool read_message(struct take *take, const rd_kafka_message_t *message, struct error *err) {
    if ((size_t)message->partition >= take->offsets->partitions.count) return true;
    struct position *position = &take->offsets->partitions.items[message->partition];
    if (position->stop) return true;
    if (position_is_rereading(position) && reread_advance(position, message))
        return list_push(&take->reread, message, err);
    /* The end lies past the markers and aborted records of transactions, which are never shown. */
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        position->next = max_i64(position->next, message->offset);
    if (!position->stop) position->stop = stop_cause_of(message->err);
    /* A fetch that began with a reread also brings the records that a seek has passed over. */
    if (message->err || message->offset < position->next) return true;
    position->next = message->offset + 1;
    take->tombstones += !message->payload;
    if (!message->payload) return true;
    if (!load_add(&take->load, message, &position->newest_minute, err)) return false;
    /* A partition of clicks stops at once, since it must not go back over one that was taken in. */
    if (take->load.clicks)
        count_streak(&take->load.deliveries[take->load.count - 1], take->offsets);
    return true;
}

/* Goes backwards, so that only the last message of each partition is hashed. */
static void note_anchors(const struct intake *intake, const struct take *take) {
    for (size_t i = take->count; i-- > 0;) {
        const rd_kafka_message_t *message = intake->held.items[i];
        if (message->err || (size_t)message->partition >= take->offsets->partitions.count) continue;
        struct anchor *anchor = &take->offsets->partitions.items[message->partition].anchor;
        if (!anchor->fingerprint || message->offset > anchor->offset) *anchor = anchor_of(message);
    }
}

static void note_ends(const struct intake *intake, struct offsets *offsets) {
    for (size_t p = 0; p < offsets->partitions.count; p++) {
        struct position *position = &offsets->partitions.items[p];
        int64_t start, end = 0;
        if (position_is_readable(position))
            rd_kafka_get_watermark_offsets(intake->connection.kafka, intake->settings->topic,
                                           (int32_t)p, &start, &end);
        position->end = max_i64(max_i64(position->end, end), position->next);
    }
}

bool intake_read_checkpoint(struct intake *intake, struct buffer *value, struct error *err) {
    return intake->clicks
               ? click_sink_read_checkpoint(intake->clicks, intake->settings->topic, value, err)
               : store_read_checkpoint(intake->store, TEXT(KAFKA_CHECKPOINT), value, err);
}

bool intake_hold(struct intake *intake, const struct offsets *offsets, struct error *err) {
    if (!intake->clicks)
        return store_hold_as_of(intake->store, HOLDER_TOPIC, offsets_hold(offsets), err);
    click_sink_hold(intake->clicks, intake->settings->topic, offsets_hold(offsets));
    return true;
}

static bool write_clicks(struct intake *intake, struct saving *saving,
                         const struct offsets *offsets, struct error *err) {
    struct buffer bytes = {0};
    offsets_encode(offsets, &bytes);
    const bool moved = !text_equal(buffer_text(&bytes), buffer_text(&intake->stored));
    const bool ok = buffer_check(&bytes, err) &&
                    (!moved || click_sink_save(intake->clicks, saving, intake->settings->topic,
                                               buffer_text(&bytes), offsets_hold(offsets), err));
    if (ok) buffer_swap(&intake->stored, &bytes);
    buffer_free(&bytes);
    return ok;
}

static bool write_batch(struct intake *intake, struct batch *batch, const struct offsets *offsets,
                        struct error *err) {
    struct buffer bytes = {0};
    offsets_encode(offsets, &bytes);
    const bool moved = !text_equal(buffer_text(&bytes), buffer_text(&intake->stored));
    if (moved)
        batch->checkpoint =
            (struct checkpoint){.name = TEXT(KAFKA_CHECKPOINT), .value = buffer_text(&bytes)};
    batch->held_at[HOLDER_TOPIC] = offsets_hold(offsets);
    const bool ok = buffer_check(&bytes, err) && store_write(intake->store, batch, err);
    if (ok && batch_stores_checkpoint(batch)) buffer_swap(&intake->stored, &bytes);
    buffer_free(&bytes);
    return ok;
}

bool intake_save(struct intake *intake, const struct offsets *offsets, struct error *err) {
    struct saving saving = {0};
    struct batch batch;
    batch_init(&batch, intake->rules->schema, TIER_MINUTE);
    const bool ok = intake->clicks ? write_clicks(intake, &saving, offsets, err)
                                   : write_batch(intake, &batch, offsets, err);
    buffer_free(&saving.entries);
    batch_free(&batch);
    return ok;
}

static void note_refusal(struct intake *intake, rd_kafka_resp_err_t code) {
    if (code == RD_KAFKA_RESP_ERR__PARTITION_EOF || stop_cause_of(code))
        code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (code == intake->refusal) return;
    if (code)
        log_event(LOG_WARNING, "fetching from topic %s fails: %s", intake->settings->topic,
                  rd_kafka_err2str(code));
    intake->refusal = code;
}

static bool read_held(struct intake *intake, struct take *take, struct error *err) {
    while (take->count < intake->held.count && take->load.batch->rejected < LONGEST_STREAK) {
        const rd_kafka_message_t *message = intake->held.items[take->count++];
        note_refusal(intake, message->err);
        if (!read_message(take, message, err)) return false;
    }
    note_anchors(intake, take);
    note_ends(intake, take->offsets);
    return true;
}

static bool store_totals(struct intake *intake, struct take *take, struct error *err) {
    struct load *load = &take->load;
    /* These rows go first, since the next write moves the checkpoint past them. */
    if (!reread_store(intake->store, intake->rules, intake->settings->topic, take->offsets,
                      take->reread.items, take->reread.count, err))
        return false;
    struct warnings warnings = {0};
    const bool is_written = doubts_warn(load->recorder, &warnings, err) &&
                            write_batch(intake, load->batch, take->offsets, err);
    if (is_written) doubts_report(&warnings);
    warnings_free(&warnings);
    if (!is_written) return false;
    /* Streaks are known only once the writer has had its say. So after a reject it leaves the
     * checkpoint out, to be saved here with them; a crash in between only has the same messages
     * read again. */
    for (uint32_t i = 0; i < load->count; i++) count_streak(&load->deliveries[i], take->offsets);
    if (!intake_save(intake, take->offsets, err)) return false;
    recorder_log_ignored(load->recorder);
    return true;
}

/* The rejects come first, since the messages are never read again once the clicks are saved. */
static bool store_clicks(struct intake *intake, struct take *take, struct error *err) {
    struct collection *collection = &take->load.collection;
    struct warnings warnings = {0};
    const bool ok = collection_log_rejects(collection, err) &&
                    collection_warn(collection, &warnings, err) &&
                    write_clicks(intake, &take->load.saving, take->offsets, err);
    if (ok) collection_report(collection, &warnings);
    warnings_free(&warnings);
    return ok;
}

static bool store_take(struct intake *intake, struct take *take, struct error *err) {
    const struct load *load = &take->load;
    if (!(intake->clicks ? store_clicks : store_totals)(intake, take, err)) return false;
    intake->messages += load->count + take->tombstones;
    intake->tombstones += take->tombstones;
    intake->superseded += load->batch->superseded;
    release_first(intake, take->count);
    return true;
}

bool intake_take(struct intake *intake, struct offsets *offsets, struct error *err) {
    if ((!intake->connection.kafka && !connect_at(intake, offsets, err)) ||
        (!intake->held.count && !gather(intake, err)))
        return false;
    struct take take = {.offsets = offsets};
    const char *topic = intake->settings->topic;
    const bool ok = (intake->clicks ? load_init_clicks(&take.load, intake->clicks, topic,
                                                       intake->held.count, err)
                                    : load_init(&take.load, intake->rules, topic,
                                                offsets->generation, intake->held.count, err)) &&
                    read_held(intake, &take, err) && store_take(intake, &take, err);
    load_free(&take.load);
    free(take.reread.items);
    return ok;
}
