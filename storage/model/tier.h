/* How time is cut up. Rows are kept at three resolutions, called tiers: by minute, by hour and
 * by day. A row covers one window of its tier. Windows are grouped in partitions, which are
 * numbered from 1970, and a window's place in its partition is its slot. All of it is in UTC.
 *
 *   tier     partition   slots
 *   minute   an hour     60
 *   hour     a day       24
 *   day      a day       1 */
#pragma once

#include "storage/base/time/calendar.h"

#include <stdbool.h>
#include <stddef.h>

enum tier { TIER_MINUTE, TIER_HOUR, TIER_DAY, TIER_COUNT };

enum { MOST_SLOTS = 64 };
enum { EARLIEST_START = 946684800 };          /* 2000-01-01 */
enum { LONGEST_LEAD_SECONDS = HOUR_SECONDS }; /* how far ahead of the clock a row may start */

static inline const char *tier_name(enum tier tier) {
    return tier == TIER_MINUTE ? "minute" : tier == TIER_HOUR ? "hour" : "day";
}

static inline int64_t window_seconds(enum tier tier) {
    return tier == TIER_MINUTE ? MINUTE_SECONDS : tier == TIER_HOUR ? HOUR_SECONDS : DAY_SECONDS;
}

static inline int64_t partition_seconds(enum tier tier) {
    return tier == TIER_MINUTE ? HOUR_SECONDS : DAY_SECONDS;
}

static inline unsigned partition_slots(enum tier tier) {
    return (unsigned)(partition_seconds(tier) / window_seconds(tier));
}

struct zone;

/* How long each tier of the stream, and final runs, are kept; 0 is for ever. A finer tier must not
 * be kept longer than a coarser one. */
struct retention_policy {
    int64_t tier_seconds[TIER_COUNT], final_seconds;
    bool expires_elsewhere; /* something outside the store goes by its retention clock too */
    /* The days of these zones can be read for as long as hours are kept. Borrowed. */
    const struct zone *const *zones;
    size_t zone_count;
};

struct window {
    uint32_t partition, slot;
};

/* The window that holds `instant`, which is 1970 or later. */
static inline struct window window_at(enum tier tier, int64_t instant) {
    const uint32_t minutes = (uint32_t)(instant / MINUTE_SECONDS), hours = minutes / 60;
    if (tier == TIER_MINUTE) return (struct window){hours, minutes % 60};
    return (struct window){hours / 24, tier == TIER_HOUR ? hours % 24 : 0};
}

static inline int64_t window_start(enum tier tier, uint32_t partition, uint32_t slot) {
    return partition * partition_seconds(tier) + slot * window_seconds(tier);
}
