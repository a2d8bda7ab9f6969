#include "ingest/kafka/topic_probe.h"

#include "storage/base/checksum.h"
#include "storage/base/time/clock.h"

#include <stdlib.h>

enum { PATIENCE_MS = 3000, POLL_MS = 100 };

struct anchor anchor_of(const rd_kafka_message_t *message) {
    uint64_t print = (uint64_t)rd_kafka_message_timestamp(message, NULL);
    print = checksum((struct text){message->key, message->key_len}, print);
    print = checksum((struct text){message->payload, message->len}, print);
    return (struct anchor){print | 1, message->offset};
}

static bool note_leaders(const struct rd_kafka_metadata_topic *topic, struct topic_probe *probe,
                         struct error *err) {
    probe->partitions = allocate((size_t)topic->partition_cnt, sizeof *probe->partitions, err);
    if (!probe->partitions) return false;
    probe->count = (size_t)topic->partition_cnt;
    for (size_t i = 0; i < probe->count; i++) {
        const struct rd_kafka_metadata_partition *listed = &topic->partitions[i];
        if ((size_t)listed->id >= probe->count) continue;
        probe->partitions[listed->id] =
            (struct finding){.leader = listed->leader,
                             .failure = listed->leader < 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                                                           : RD_KAFKA_RESP_ERR_NO_ERROR};
    }
    return true;
}

static bool list_partitions(struct connection *connection, struct topic_probe *probe,
                            struct error *err) {
    rd_kafka_topic_t *topic =
        rd_kafka_topic_new(connection->kafka, connection->settings->topic, NULL);
    if (!topic) return error_nomem(err);
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(connection->kafka, 0, topic, &metadata, PATIENCE_MS);
    rd_kafka_topic_destroy(topic);
    bool ok = true;
    if (!code) {
        code = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__BAD_MSG;
        if (!code) ok = note_leaders(metadata->topics, probe, err);
        rd_kafka_metadata_destroy(metadata);
    }
    return ok && (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
                  connection_check(connection, code, "list the partitions", err));
}

static void note_offset(struct finding *finding, int64_t when, int64_t offset) {
    if (when >= 0)
        finding->sought = offset < 0 ? finding->end : offset;
    else if (offset < 0)
        finding->failure = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    else if (when == RD_KAFKA_OFFSET_BEGINNING)
        finding->start = offset;
    else
        finding->end = offset;
}

static void ask_leader(struct connection *connection, int32_t leader, int64_t when,
                       struct topic_probe *probe) {
    const char *topic = connection->settings->topic;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    for (size_t p = 0; p < probe->count; p++)
        if (probe->partitions[p].leader == leader && !probe->partitions[p].failure)
            rd_kafka_topic_partition_list_add(list, topic, (int32_t)p)->offset = when;
    const rd_kafka_resp_err_t code =
        list->cnt ? rd_kafka_offsets_for_times(connection->kafka, list, PATIENCE_MS)
                  : RD_KAFKA_RESP_ERR_NO_ERROR;
    for (int i = 0; i < list->cnt; i++) {
        struct finding *finding = &probe->partitions[list->elems[i].partition];
        finding->failure = code ? code : list->elems[i].err;
        if (!finding->failure) note_offset(finding, when, list->elems[i].offset);
    }
    rd_kafka_topic_partition_list_destroy(list);
}

/* `when` is in milliseconds, or stands for the start or the end. Each leader is asked by itself,
 * since librdkafka gives no offset at all if one of them fails. */
static void list_offsets(struct connection *connection, int64_t when, struct topic_probe *probe) {
    for (size_t p = 0; p < probe->count && !connection->is_cancelled; p++) {
        const int32_t leader = probe->partitions[p].leader;
        size_t first = 0;
        while (probe->partitions[first].leader != leader) first++;
        if (first == p) ask_leader(connection, leader, when, probe);
    }
}

/* While a partition is being read, its last message may already be from a log that has replaced the
 * old one. So the older anchor is checked then, and the last one at the next probe. */
static struct anchor anchor_to_check(const struct position *position) {
    return position->is_verified && position->older_anchor.fingerprint ? position->older_anchor
                                                                       : position->anchor;
}

/* Returns the number of partitions whose anchors are now being fetched. */
static size_t request_anchors(struct connection *connection, const struct offsets *offsets,
                              struct topic_probe *probe) {
    const char *topic = connection->settings->topic;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    for (size_t p = 0; p < min_u64(probe->count, offsets->partitions.count); p++) {
        struct finding *finding = &probe->partitions[p];
        const struct anchor anchor = anchor_to_check(&offsets->partitions.items[p]);
        if (finding->failure || !anchor.fingerprint || anchor.offset < finding->start ||
            anchor.offset >= finding->end)
            continue;
        finding->awaited = anchor;
        rd_kafka_topic_partition_list_add(list, topic, (int32_t)p)->offset = anchor.offset;
    }
    const size_t count = rd_kafka_assign(connection->kafka, list) ? 0 : (size_t)list->cnt;
    rd_kafka_topic_partition_list_destroy(list);
    return count;
}

/* Returns whether `message` answers for its partition. A later message in the anchor's place tells
 * nothing, since the topic may be compacted; nor does a record that is deleted or corrupt. */
static bool judge_anchor(const rd_kafka_message_t *message, struct topic_probe *probe) {
    if ((size_t)message->partition >= probe->count) return false;
    struct finding *finding = &probe->partitions[message->partition];
    const struct anchor anchor = finding->awaited;
    const bool is_error = message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (!anchor.fingerprint || (!is_error && message->offset < anchor.offset)) return false;
    if (is_error && !stop_cause_of(message->err)) finding->failure = message->err;
    if (!message->err && message->offset == anchor.offset)
        probe->contradicts |= anchor_of(message).fingerprint != anchor.fingerprint;
    finding->awaited = (struct anchor){0};
    return true;
}

static void stop_fetching(struct connection *connection, int32_t partition) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, connection->settings->topic, partition);
    rd_kafka_error_t *failure = rd_kafka_incremental_unassign(connection->kafka, list);
    if (failure) rd_kafka_error_destroy(failure); /* it is only fetched for a little longer */
    rd_kafka_topic_partition_list_destroy(list);
}

static void check_anchors(struct connection *connection, const struct offsets *offsets,
                          struct topic_probe *probe) {
    size_t awaited = request_anchors(connection, offsets, probe);
    for (int64_t answered_ms = clock_steady_ms();
         awaited && !connection->is_cancelled && clock_steady_ms() < answered_ms + PATIENCE_MS;) {
        rd_kafka_message_t *message = connection_poll(connection, POLL_MS);
        if (!message) continue;
        if (judge_anchor(message, probe)) {
            stop_fetching(connection, message->partition);
            awaited--;
            answered_ms = clock_steady_ms();
        }
        rd_kafka_message_destroy(message);
    }
    rd_kafka_assign(connection->kafka, NULL);
    for (size_t p = 0; p < probe->count; p++)
        if (probe->partitions[p].awaited.fingerprint)
            probe->partitions[p].failure = RD_KAFKA_RESP_ERR__TIMED_OUT;
}

/* The checkpoint is from before the probe, so every record that it knows of must be there. */
static void check_ends(const struct offsets *offsets, struct topic_probe *probe) {
    for (size_t p = 0; p < min_u64(probe->count, offsets->partitions.count); p++) {
        const struct position *position = &offsets->partitions.items[p];
        const struct finding *finding = &probe->partitions[p];
        probe->contradicts |=
            !finding->failure && finding->end < max_i64(position->next, position->end);
    }
}

bool topic_probe_take(struct connection *connection, const struct offsets *offsets,
                      struct topic_probe *probe, struct error *err) {
    if (connection->is_cancelled) return error_cancelled(err);
    const bool ok = list_partitions(connection, probe, err);
    if (probe->count) {
        list_offsets(connection, RD_KAFKA_OFFSET_BEGINNING, probe);
        list_offsets(connection, RD_KAFKA_OFFSET_END, probe);
        check_ends(offsets, probe);
        check_anchors(connection, offsets, probe);
    }
    if (connection->is_cancelled) return error_cancelled(err);
    connection_drain(connection);
    char *complaint = connection_complaint(connection);
    if (ok) complaint[0] = '\0';
    if (ok || !complaint[0]) return ok;
    const struct error plain = *err;
    return error_set(err, plain.code, "%.240s (%s)", plain.message, complaint);
}

void topic_probe_free(struct topic_probe *probe) {
    free(probe->partitions);
    *probe = (struct topic_probe){0};
}

bool topic_probe_check_complete(struct connection *connection, const struct topic_probe *probe,
                                struct error *err) {
    for (size_t p = 0; p < probe->count; p++)
        if (probe->partitions[p].failure)
            return error_set(err, ERR_BUSY, "could not reach partition %zu of topic %s at %s: %s",
                             p, connection->settings->topic, connection->settings->brokers,
                             rd_kafka_err2str(probe->partitions[p].failure));
    return true;
}

/* The first partitions are read from wherever they start. One that is added later is read from 0,
 * so that it stops if some of it is gone already. */
bool topic_probe_update_offsets(const struct topic_probe *probe, struct offsets *offsets,
                                struct error *err) {
    const struct position added = {.awaits_start = !offsets->partitions.count};
    for (size_t p = 0; p < probe->count; p++) {
        if (p == offsets->partitions.count && !list_push(&offsets->partitions, added, err))
            return false;
        struct position *position = &offsets->partitions.items[p];
        const struct finding *finding = &probe->partitions[p];
        position->is_verified = !finding->failure;
        position->is_unreachable = !position->is_verified;
        if (finding->failure) continue;
        if (position->awaits_start) position->next = finding->start;
        position->awaits_start = false;
        position->end = max_i64(position->end, finding->end);
    }
    return true;
}

bool topic_probe_find_instant(struct connection *connection, struct topic_probe *probe,
                              int64_t instant, struct error *err) {
    list_offsets(connection, 1000 * instant, probe);
    if (connection->is_cancelled) return error_cancelled(err);
    return topic_probe_check_complete(connection, probe, err);
}
