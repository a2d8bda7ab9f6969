/* Questions to the broker about the topic. Each waits a few seconds at most, and then fails with
 * ERR_BUSY. The connection is one FOR_SURVEY. */
#pragma once

#include "kafka/bookmark.h"
#include "kafka/connection.h"

/* Starts as {0}. */
struct survey {
    size_t count;           /* of partitions; 0 if there is no such topic */
    int64_t *starts, *ends; /* an end counts the records of open transactions too */
    bool anchor_differs;    /* another message has its offset now */
};

/* The caller calls survey_free even after a failure. */
bool survey_take(struct connection *connection, struct anchor anchor, struct survey *survey,
                 struct error *err);
void survey_free(struct survey *survey);

/* For each partition, the first offset that was written at `instant` or later, or its end. */
bool survey_offsets_at(struct connection *connection, const struct survey *survey, int64_t instant,
                       int64_t *offsets, struct error *err);

/* Tells the consumer group, so that the usual lag tools work. Nothing depends on it. */
void survey_report(struct connection *connection, const struct bookmark *bookmark);

struct anchor anchor_of(const rd_kafka_message_t *message);
