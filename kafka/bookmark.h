/* How far the topic has been read. The store keeps it in the same step as the rows. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/memory.h"

enum stop_cause {
    NOT_STOPPED,
    STOP_OUT_OF_RANGE,
    STOP_TOPIC_REPLACED,
    STOP_ALL_REJECTED,
    STOP_UNREADABLE,
    STOP_CAUSES,
};

const char *stop_cause_name(enum stop_cause cause);
/* What has happened, and what to do about it. */
const char *stop_cause_advice(enum stop_cause cause);

/* Of one partition. */
struct position {
    int64_t next, end;     /* it has a backlog while they differ */
    int64_t newest_minute; /* among those read */
    enum stop_cause stop;
    /* The messages since the last good row that had only rejects, and the first one's offset. */
    int64_t streak, streak_from;
    int64_t forgiven_to; /* those before this have stopped it once, and don't count again */
};

static inline int64_t position_lag(const struct position *position) {
    return position->end > position->next ? position->end - position->next : 0;
}

/* A message that was read. librdkafka knows no topic ids, so a topic is taken for the same one
 * while this message is still in it. */
struct anchor {
    uint64_t fingerprint; /* 0 for none */
    uint32_t partition;
    int64_t offset;
};

/* Starts as {0}. */
struct bookmark {
    uint64_t topic_hash;
    uint64_t generation; /* rises when offsets come to mean other records */
    struct anchor anchor;
    LIST(struct position) partitions;
};

bool bookmark_copy(struct bookmark *to, const struct bookmark *from, struct error *err);
void bookmark_free(struct bookmark *bookmark);

/* The instant that asOf may not pass. */
int64_t bookmark_hold(const struct bookmark *bookmark);

/* Varints: the fields in order, with the anchor's in its place; the number of partitions; and each
 * one's fields in order. */
void bookmark_encode(const struct bookmark *bookmark, struct buffer *out);
bool bookmark_decode(struct bookmark *bookmark, struct text bytes, struct error *err);
