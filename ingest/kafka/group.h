/* Commits the offsets to a consumer group, so that the usual lag tools work. Nothing depends on it.
 *
 * It has a connection of its own, because librdkafka starts no fetch while a commit is waiting, and
 * a commit waits for as long as the group is denied or has no coordinator. */
#pragma once

#include "ingest/kafka/connection.h"
#include "ingest/kafka/offsets.h"

/* For one thread at a time. */
struct group {
    struct connection connection; /* FOR_GROUP */
    bool is_failing;
};

/* Doesn't wait for the broker. Logs a warning when commits begin to fail. */
void group_commit(struct group *group, const struct offsets *offsets);
