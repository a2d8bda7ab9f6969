/* Cuts a query's time range into buckets: the minutes, hours, days, weeks or months of its time
 * zone, or one bucket for the whole range. Buckets may differ in length, as on a day when the
 * clocks change. */
#pragma once

#include "storage/base/time/calendar.h"
#include "storage/base/time/zone.h"

enum granularity { BY_MINUTE, BY_HOUR, BY_DAY, BY_WEEK, BY_MONTH, BY_TOTAL, GRANULARITY_COUNT };

const char *granularity_name(enum granularity granularity);
/* The usual length of a bucket; 0 for a month or a total. */
int64_t granularity_seconds(enum granularity granularity);

/* Bucket i is [edges[i], edges[i + 1]). */
struct buckets {
    size_t count;
    int64_t *edges;
    int64_t first_start; /* before edges[0] if the range starts inside a bucket */
};

struct bucket_options {
    struct span range;
    const struct zone *zone;
    enum granularity granularity;
    bool clips;         /* the range is widened only to whole minutes */
    int64_t extra_edge; /* if not 0, a whole minute at which a bucket is cut in two */
};

/* Widens the range to whole minutes, hours or days first. ERR_TOO_LARGE past `limit` buckets. The
 * caller frees `edges`, even after a failure. */
bool buckets_cut(struct buckets *buckets, const struct bucket_options *options, size_t limit,
                 struct error *err);
/* The start of the whole bucket that holds `instant`. */
int64_t whole_bucket_start(enum granularity granularity, const struct zone *zone, int64_t instant);

static inline struct span buckets_range(const struct buckets *buckets) {
    return (struct span){buckets->edges[0], buckets->edges[buckets->count]};
}

/* The instant that labels bucket i. */
static inline int64_t bucket_start(const struct buckets *buckets, size_t i) {
    return i ? buckets->edges[i] : buckets->first_start;
}
