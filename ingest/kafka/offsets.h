/* How far each partition of the topic has been read. It is the value of the topic's checkpoint
 * (storage/model/checkpoint.h), and so is stored in the same commit as the rows. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/memory.h"
#include "storage/base/numbers.h"

enum stop_cause {
    NOT_STOPPED,
    STOP_OUT_OF_RANGE,
    STOP_TOPIC_REPLACED,
    STOP_ALL_REJECTED,
    STOP_UNREADABLE,
    STOP_REREAD_FAILED,
    STOP_CAUSES,
};

const char *stop_cause_name(enum stop_cause cause);
/* What has happened, and what to do about it. */
const char *stop_cause_advice(enum stop_cause cause);

/* A message that was read. librdkafka knows neither topic ids nor leader epochs, so a partition's
 * log is taken for the same one while this message is still in it. */
struct anchor {
    uint64_t fingerprint; /* 0 for none */
    int64_t offset;
};

/* Of one partition. */
struct position {
    int64_t next, end;     /* it has a backlog while they differ */
    int64_t newest_minute; /* among those read */
    enum stop_cause stop;
    /* The messages since the last good row that had only rejects, and the first one's offset. */
    int64_t streak, streak_from;
    int64_t forgiven_to;  /* those before this have stopped it once, and don't count again */
    struct anchor anchor; /* the last message that was stored */
    /* The offsets that are still to be read again for a correction (reread.h). They lie before
     * `next`, and are fetched first. */
    int64_t reread_from, reread_to;
    bool is_unreachable; /* its leader didn't answer the last probe, so `end` may be too low */
    bool awaits_start;   /* it has been unreachable from the first, so `next` isn't known yet */

    /* The rest is not stored. */
    bool is_verified;           /* the last probe found the log to be the one that was read */
    struct anchor older_anchor; /* what `anchor` was at that probe */
};

static inline bool position_is_readable(const struct position *position) {
    return position->is_verified && !position->stop;
}

static inline bool position_is_rereading(const struct position *position) {
    return position->reread_from < position->reread_to;
}

static inline int64_t position_fetch_offset(const struct position *position) {
    return position_is_rereading(position) ? position->reread_from : position->next;
}

static inline int64_t position_lag(const struct position *position) {
    return max_i64(position->end - position->next, 0) +
           max_i64(position->reread_to - position->reread_from, 0);
}

/* The corrections whose rows are being read again: those with a commit order above `after`, up to
 * and including `through`. */
struct reread {
    uint64_t after, through;
    int64_t earliest; /* the first instant in their ranges */
};

/* The `through` of a checkpoint that format 1 stored, which knew nothing of corrections. */
#define UNKNOWN_COMMIT_ORDER UINT64_MAX

/* Starts as {0}. */
struct offsets {
    uint64_t topic_hash;
    uint64_t generation; /* rises when offsets come to mean other records */
    struct reread reread;
    LIST(struct position) partitions;
};

bool offsets_copy(struct offsets *to, const struct offsets *from, struct error *err);
void offsets_free(struct offsets *offsets);

/* Stops every partition, and starts a new generation. */
void offsets_mark_replaced(struct offsets *offsets);
bool offsets_is_replaced(const struct offsets *offsets);
bool offsets_is_rereading(const struct offsets *offsets);
/* The instant that asOf may not pass. */
int64_t offsets_hold(const struct offsets *offsets);

/* All fields are varints.
 *
 * 1. topic_hash and generation.
 * 2. The fingerprint, partition and offset of format 1's single anchor. Format 2 writes zeros.
 * 3. The number of partitions, and for each: next, end, newest_minute, stop, streak, streak_from
 *    and forgiven_to. Format 1 ends here.
 * 4. The reread's after, through and earliest.
 * 5. For each partition: the anchor's fingerprint and offset, reread_from, reread_to,
 *    is_unreachable and awaits_start. */
void offsets_encode(const struct offsets *offsets, struct buffer *out);
bool offsets_decode(struct offsets *offsets, struct text bytes, struct error *err);
