/* Takes damaged segments out of a store that nothing else is using. What a finer tier still holds
 * is folded again. What is lost is lost from every tier, so that rows sent again count once. */
#pragma once

#include "storage/durable/versions.h"

/* Of the stream, or of one run. Starts as {0}. */
struct damage {
    struct segment_list segments;
    LIST(int64_t) days;   /* the starts of those that it touches, in order */
    struct span_set lost; /* the windows of the stream that can't be rebuilt */
};

/* `segment` may be NULL. */
bool damage_add(struct damage *damage, struct segment *segment, int64_t day_start,
                struct error *err);
void damage_free(struct damage *damage);

/* Keeps the writes before the damage in log `number`, for a store that won't open because of it.
 * Nobody knows which minutes the later ones had, so all that a row could have had are lost. */
bool repair_log(struct fs *fs, const char *directory, uint64_t number, struct error *err);
bool repair_stream(struct versions *versions, const struct damage *damage, struct error *err);

/* Drops the damaged days, which compaction will merge anew. */
bool repair_merged_days(struct versions *versions, const struct damage *damage, struct error *err);

/* Where each of a run's tiers begins: never, if it is finer than the grain. */
void repair_floors_of(const struct run *run, int64_t floors[TIER_COUNT]);
/* A run that lacks some rows would cut wrong invoices, so it loses them all: a staged one is
 * dropped, and any other keeps only its record. */
bool repair_loses_run(const struct run *run, const struct damage *damage);
bool repair_run(struct versions *versions, struct run *run, const struct damage *damage,
                struct error *err);

/* Whether a damaged segment of the stream is one that was kept only for a day's edge. */
static inline bool repair_loses_edge(const struct snapshot *snapshot,
                                     const struct segment_info *info) {
    return info->tier == TIER_MINUTE &&
           window_start(TIER_MINUTE, info->partition, 0) < snapshot->floors[TIER_MINUTE];
}
