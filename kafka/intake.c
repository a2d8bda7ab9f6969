#include "kafka/intake.h"

#include "ingest/message.h"
#include "kafka/survey.h"
#include "storage/base/clock.h"
#include "storage/base/log.h"

#include <inttypes.h>
#include <stdlib.h>

/* Each write costs a sync and a segment, so messages are gathered for a moment. */
enum { GATHER_MS = 100, MOST_HELD_MESSAGES = 128 << 10, MOST_HELD_BYTES = 16 << 20 };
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

static bool connect_at(struct intake *intake, const struct bookmark *bookmark, struct error *err) {
    struct connection *connection = &intake->connection;
    if (!connection_open(connection, intake->settings, FOR_INTAKE, err)) return false;
    rd_kafka_topic_partition_list_t *list =
        rd_kafka_topic_partition_list_new((int)bookmark->partitions.count);
    for (size_t p = 0; p < bookmark->partitions.count; p++)
        if (!bookmark->partitions.items[p].stop)
            rd_kafka_topic_partition_list_add(list, intake->settings->topic, (int32_t)p)->offset =
                bookmark->partitions.items[p].next;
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
            left_ms > 0 ? rd_kafka_consumer_poll(intake->connection.kafka, (int)left_ms) : NULL;
        if (!message) break;
        intake->held.items[intake->held.count++] = message;
        bytes += message->len;
    }
    return true;
}

/* One write's worth of the held messages. */
struct load {
    struct bookmark *bookmark;
    struct batch batch;
    struct consignment consignment;
    struct recorder recorder;
    struct message_reader reader;
    size_t taken; /* of the held messages */
    uint32_t deliveries, tombstones;
    const rd_kafka_message_t *newest;
};

/* After some of these librdkafka would go on with the next batch of records. */
static enum stop_cause cause_of(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE: return STOP_OUT_OF_RANGE;
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE: return STOP_UNREADABLE;
    default: return NOT_STOPPED; /* it tries again */
    }
}

static bool read_rows(struct load *load, const rd_kafka_message_t *message,
                      struct position *position, struct error *err) {
    struct batch *batch = &load->batch;
    struct delivery *delivery = &load->consignment.deliveries[load->deliveries++];
    *delivery = (struct delivery){.partition = (uint32_t)message->partition,
                                  .offset = message->offset,
                                  .written_at = rd_kafka_message_timestamp(message, NULL) / 1000};
    const size_t first_row = batch->rows.count;
    const int64_t watermark = batch->watermark;
    batch->watermark = 0;
    const struct text key = message->key ? (struct text){message->key, message->key_len} : TEXT("");
    if (!message_read(&load->reader, load->deliveries, key,
                      (struct text){message->payload, message->len}, err))
        return false;
    delivery->rows = (uint32_t)(batch->rows.count - first_row) + delivery->rejected;
    position->newest_minute = max_i64(position->newest_minute, batch->watermark);
    for (size_t i = first_row; i < batch->rows.count; i++)
        position->newest_minute = max_i64(position->newest_minute, batch_start(batch, i));
    batch->watermark = max_i64(batch->watermark, watermark);
    return true;
}

static bool read_message(struct load *load, const rd_kafka_message_t *message, struct error *err) {
    if ((size_t)message->partition >= load->bookmark->partitions.count) return true;
    struct position *position = &load->bookmark->partitions.items[message->partition];
    if (position->stop) return true;
    /* The end lies past the markers and aborted records of transactions, which are never shown. */
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        position->next = max_i64(position->next, message->offset);
    position->stop = cause_of(message->err);
    if (message->err) return true;
    position->next = message->offset + 1;
    load->newest = message;
    load->tombstones += !message->payload;
    return !message->payload || read_rows(load, message, position, err);
}

static void note_ends(const struct intake *intake, struct bookmark *bookmark) {
    for (size_t p = 0; p < bookmark->partitions.count; p++) {
        struct position *position = &bookmark->partitions.items[p];
        int64_t start, end = 0;
        if (!position->stop)
            rd_kafka_get_watermark_offsets(intake->connection.kafka, intake->settings->topic,
                                           (int32_t)p, &start, &end);
        position->end = max_i64(max_i64(position->end, end), position->next);
    }
}

/* A stopped partition goes back to where the stretch began, so that none of it is passed over. */
static void count_streaks(const struct load *load) {
    for (const struct delivery *delivery = load->consignment.deliveries;
         delivery < load->consignment.deliveries + load->deliveries; delivery++) {
        struct position *position = &load->bookmark->partitions.items[delivery->partition];
        if (position->stop || delivery->offset < position->forgiven_to) continue;
        if (delivery->rows > delivery->rejected + delivery->expired)
            position->streak = 0;
        else if (delivery->rejected && position->streak++ == 0)
            position->streak_from = delivery->offset;
        if (position->streak < LONGEST_STREAK) continue;
        position->stop = STOP_ALL_REJECTED;
        position->next = position->streak_from;
        position->forgiven_to = delivery->offset + 1;
        position->streak = 0;
    }
}

static bool write_batch(struct intake *intake, struct batch *batch, const struct bookmark *bookmark,
                        struct error *err) {
    struct buffer bytes = {0};
    bookmark_encode(bookmark, &bytes);
    const bool moved = !text_equal(buffer_text(&bytes), buffer_text(&intake->stored));
    batch->consignment->topic = text_of(intake->settings->topic);
    batch->consignment->generation = bookmark->generation;
    batch->consignment->bookmark = moved ? buffer_text(&bytes) : TEXT("");
    batch->consignment->held_at = bookmark_hold(bookmark);
    const bool ok = buffer_check(&bytes, err) && store_write(intake->store, batch, err);
    if (ok && !batch->rejected) buffer_swap(&intake->stored, &bytes);
    buffer_free(&bytes);
    return ok;
}

bool intake_save(struct intake *intake, const struct bookmark *bookmark, struct error *err) {
    struct batch batch;
    batch_init(&batch, intake->rules->schema, TIER_MINUTE);
    batch.consignment = &(struct consignment){0};
    const bool ok = write_batch(intake, &batch, bookmark, err);
    batch_free(&batch);
    return ok;
}

static void note_refusal(struct intake *intake, rd_kafka_resp_err_t code) {
    if (code == RD_KAFKA_RESP_ERR__PARTITION_EOF || cause_of(code))
        code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (code == intake->refusal) return;
    if (code)
        log_event(LOG_WARNING, "fetching from topic %s fails: %s", intake->settings->topic,
                  rd_kafka_err2str(code));
    intake->refusal = code;
}

/* Streaks are known only once the writer has had its say. So after a reject it leaves the bookmark
 * out, to be saved here with them; a crash in between only has the same messages read again. */
static bool store_load(struct intake *intake, struct load *load, struct error *err) {
    while (load->taken < intake->held.count && load->batch.rejected < LONGEST_STREAK) {
        const rd_kafka_message_t *message = intake->held.items[load->taken++];
        note_refusal(intake, message->err);
        if (!read_message(load, message, err)) return false;
    }
    note_ends(intake, load->bookmark);
    if (!write_batch(intake, &load->batch, load->bookmark, err)) return false;
    count_streaks(load);
    if (!intake_save(intake, load->bookmark, err)) return false;

    recorder_log_ignored(&load->recorder);
    intake->messages += load->deliveries + load->tombstones;
    intake->tombstones += load->tombstones;
    intake->superseded += load->consignment.superseded;
    if (load->newest) intake->newest = anchor_of(load->newest);
    release_first(intake, load->taken);
    return true;
}

bool intake_take(struct intake *intake, struct bookmark *bookmark, struct error *err) {
    if ((!intake->connection.kafka && !connect_at(intake, bookmark, err)) ||
        (!intake->held.count && !gather(intake, err)))
        return false;
    struct load load = {.bookmark = bookmark};
    batch_init(&load.batch, intake->rules->schema, TIER_MINUTE);
    load.batch.consignment = &load.consignment;
    recorder_init(&load.recorder, intake->rules, &load.batch, clock_now());
    message_reader_init(&load.reader, &load.recorder);
    load.consignment.deliveries = allocate_raw(intake->held.count, sizeof(struct delivery), err);
    const bool ok = load.consignment.deliveries &&
                    batch_reserve(&load.batch, intake->held.count, err) &&
                    store_load(intake, &load, err);
    free(load.consignment.deliveries);
    recorder_free(&load.recorder);
    batch_free(&load.batch);
    return ok;
}
