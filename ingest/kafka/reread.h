/* A correction's commit wipes the stream's rows in its range, even those that arrived after it was
 * staged. They are newer than the correction, so they are read again from its replay cutoff
 * (ingest/kafka/replay_cutoff.h).
 *
 * The checkpoint names the last correction that a reread was planned for, and the store lists
 * the committed ones. A crash therefore can't lose a reread: the next start plans it again. */
#pragma once

#include "ingest/kafka/connection.h"
#include "ingest/kafka/offsets.h"
#include "ingest/parse/spelling.h"
#include "storage/store.h"

/* Sets the offsets to read again for the corrections that are new to `offsets`, and returns
 * whether it changed. No rows of the topic may be on their way to the store. */
bool reread_plan(struct store *store, struct offsets *offsets);

/* Takes a message or an error of a partition that is rereading, and moves `position` on. Returns
 * whether it is a message to pass to reread_store. */
bool reread_advance(struct position *position, const rd_kafka_message_t *message);

/* Stores the rows of `messages` that the corrections of `offsets` wiped. Everything else in
 * them had its effect at the first reading, and has none now. The checkpoint is not stored. */
bool reread_store(struct store *store, const struct input_rules *rules, const char *topic,
                  const struct offsets *offsets, const rd_kafka_message_t *const *messages,
                  size_t count, struct error *err);
