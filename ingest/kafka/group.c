#include "ingest/kafka/group.h"

#include "storage/base/log.h"

static void warn_of_failure(struct group *group) {
    connection_drain(&group->connection);
    const char *complaint = connection_complaint(&group->connection);
    if (complaint[0] && !group->is_failing)
        log_event(LOG_WARNING,
                  "could not commit offsets to group %s, which only lag tools need: %s",
                  kafka_settings_group(group->connection.settings), complaint);
    group->is_failing = complaint[0];
}

void group_commit(struct group *group, const struct offsets *offsets) {
    warn_of_failure(group);
    const char *topic = group->connection.settings->topic;
    rd_kafka_topic_partition_list_t *list =
        rd_kafka_topic_partition_list_new((int)offsets->partitions.count);
    for (size_t p = 0; p < offsets->partitions.count; p++) {
        const struct position *position = &offsets->partitions.items[p];
        if (position->stop != STOP_TOPIC_REPLACED && !position->awaits_start)
            rd_kafka_topic_partition_list_add(list, topic, (int32_t)p)->offset = position->next;
    }
    if (list->cnt) rd_kafka_commit(group->connection.kafka, list, /*async=*/1);
    rd_kafka_topic_partition_list_destroy(list);
}
