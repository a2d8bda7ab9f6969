#include "kafka/survey.h"

#include "storage/base/checksum.h"
#include "storage/base/clock.h"

#include <stdlib.h>

enum { PATIENCE_MS = 3000, POLL_MS = 100 };

struct anchor anchor_of(const rd_kafka_message_t *message) {
    uint64_t print = (uint64_t)rd_kafka_message_timestamp(message, NULL);
    print = checksum((struct text){message->key, message->key_len}, print);
    print = checksum((struct text){message->payload, message->len}, print);
    return (struct anchor){print | 1, (uint32_t)message->partition, message->offset};
}

/* Polling is also what delivers librdkafka's complaints. */
static void drain(struct connection *connection) {
    for (rd_kafka_message_t *message; (message = rd_kafka_consumer_poll(connection->kafka, 0));)
        rd_kafka_message_destroy(message);
}

static bool count_partitions(struct connection *connection, size_t *count, struct error *err) {
    rd_kafka_topic_t *topic =
        rd_kafka_topic_new(connection->kafka, connection->settings->topic, NULL);
    if (!topic) return error_nomem(err);
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(connection->kafka, 0, topic, &metadata, PATIENCE_MS);
    rd_kafka_topic_destroy(topic);
    if (!code) {
        code = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__BAD_MSG;
        *count = code ? 0 : (size_t)metadata->topics->partition_cnt;
        rd_kafka_metadata_destroy(metadata);
    }
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           connection_check(connection, code, "list the partitions", err);
}

/* `when` is in milliseconds, or stands for the start or the end. */
static bool list_offsets(struct connection *connection, size_t count, int64_t when,
                         int64_t *offsets, struct error *err) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (size_t p = 0; p < count; p++)
        rd_kafka_topic_partition_list_add(list, connection->settings->topic, (int32_t)p)->offset =
            when;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(connection->kafka, list, PATIENCE_MS);
    for (const rd_kafka_topic_partition_t *found = list->elems;
         !code && found < list->elems + count; found++) {
        offsets[found->partition] = found->offset;
        code = found->err;
        if (!code && when < 0 && found->offset < 0) code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return connection_check(connection, code, "list the offsets", err);
}

/* A later message in its place tells nothing, since the topic may be compacted. */
static rd_kafka_resp_err_t await_anchor(struct connection *connection, struct anchor anchor,
                                        bool *differs) {
    for (const int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
         clock_steady_ms() < deadline_ms;) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(connection->kafka, POLL_MS);
        if (!message) continue;
        const rd_kafka_resp_err_t code = message->err;
        const bool reached =
            message->partition == (int32_t)anchor.partition && message->offset >= anchor.offset;
        *differs = reached && !code && message->offset == anchor.offset &&
                   anchor_of(message).fingerprint != anchor.fingerprint;
        rd_kafka_message_destroy(message);
        if (code && code != RD_KAFKA_RESP_ERR__PARTITION_EOF) return code;
        if (reached) return RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    return RD_KAFKA_RESP_ERR__TIMED_OUT;
}

static bool check_anchor(struct connection *connection, struct anchor anchor, struct survey *survey,
                         struct error *err) {
    if (!anchor.fingerprint || anchor.partition >= survey->count ||
        anchor.offset < survey->starts[anchor.partition] ||
        anchor.offset >= survey->ends[anchor.partition])
        return true;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, connection->settings->topic, (int32_t)anchor.partition)
        ->offset = anchor.offset;
    rd_kafka_resp_err_t code = rd_kafka_assign(connection->kafka, list);
    rd_kafka_topic_partition_list_destroy(list);
    if (!code) code = await_anchor(connection, anchor, &survey->anchor_differs);
    rd_kafka_assign(connection->kafka, NULL);
    return connection_check(connection, code, "read a record", err);
}

static bool ask_all(struct connection *connection, struct anchor anchor, struct survey *survey,
                    struct error *err) {
    if (!count_partitions(connection, &survey->count, err)) return false;
    if (!survey->count) return true;
    survey->starts = allocate(survey->count, sizeof *survey->starts, err);
    survey->ends = allocate(survey->count, sizeof *survey->ends, err);
    return survey->starts && survey->ends &&
           list_offsets(connection, survey->count, RD_KAFKA_OFFSET_BEGINNING, survey->starts,
                        err) &&
           list_offsets(connection, survey->count, RD_KAFKA_OFFSET_END, survey->ends, err) &&
           check_anchor(connection, anchor, survey, err);
}

bool survey_take(struct connection *connection, struct anchor anchor, struct survey *survey,
                 struct error *err) {
    const bool ok = ask_all(connection, anchor, survey, err);
    drain(connection);
    char *complaint = connection_complaint(connection);
    if (ok) complaint[0] = '\0';
    if (ok || !complaint[0]) return ok;
    const struct error plain = *err;
    return error_set(err, plain.code, "%.240s (%s)", plain.message, complaint);
}

void survey_free(struct survey *survey) {
    free(survey->starts);
    free(survey->ends);
}

bool survey_offsets_at(struct connection *connection, const struct survey *survey, int64_t instant,
                       int64_t *offsets, struct error *err) {
    if (!list_offsets(connection, survey->count, 1000 * instant, offsets, err)) return false;
    for (size_t p = 0; p < survey->count; p++)
        if (offsets[p] < 0) offsets[p] = survey->ends[p];
    return true;
}

void survey_report(struct connection *connection, const struct bookmark *bookmark) {
    rd_kafka_topic_partition_list_t *list =
        rd_kafka_topic_partition_list_new((int)bookmark->partitions.count);
    for (size_t p = 0; p < bookmark->partitions.count; p++)
        if (bookmark->partitions.items[p].stop != STOP_TOPIC_REPLACED)
            rd_kafka_topic_partition_list_add(list, connection->settings->topic, (int32_t)p)
                ->offset = bookmark->partitions.items[p].next;
    if (list->cnt) rd_kafka_commit(connection->kafka, list, /*async=*/1);
    rd_kafka_topic_partition_list_destroy(list);
}
