#include "query/plan/buckets.h"

#include "storage/base/numbers.h"
#include "storage/base/time/calendar.h"

const char *granularity_name(enum granularity granularity) {
    static const char *const names[] = {"minute", "hour", "day", "week", "month", "total"};
    return names[granularity];
}

int64_t granularity_seconds(enum granularity granularity) {
    static const int seconds[] = {MINUTE_SECONDS, HOUR_SECONDS, DAY_SECONDS, 7 * DAY_SECONDS, 0, 0};
    return seconds[granularity];
}

/* The last instant up to `instant`, and the first from it on, at which the clock shows a whole
 * hour. */
static int64_t hour_before(const struct zone *zone, int64_t instant) {
    for (;;) {
        struct zone_period period = zone_period_at(zone, instant);
        int64_t whole = round_down(instant + period.offset, HOUR_SECONDS) - period.offset;
        if (whole >= period.begin) return whole;
        instant = period.begin - 1;
    }
}

static int64_t hour_from(const struct zone *zone, int64_t instant) {
    for (;;) {
        struct zone_period period = zone_period_at(zone, instant);
        int64_t whole = round_up(instant + period.offset, HOUR_SECONDS) - period.offset;
        if (whole < period.end) return whole;
        instant = period.end;
    }
}

static int64_t first_day(enum granularity granularity, int64_t day) {
    if (granularity == BY_WEEK) return day - weekday_of_day(day);
    return granularity == BY_MONTH ? day - date_of_day(day).day + 1 : day;
}

int64_t whole_bucket_start(enum granularity granularity, const struct zone *zone, int64_t instant) {
    if (granularity == BY_MINUTE || granularity == BY_TOTAL)
        return round_down(instant, MINUTE_SECONDS);
    if (granularity == BY_HOUR) return hour_before(zone, instant);
    return zone_midnight(zone, first_day(granularity, zone_day_at(zone, instant)));
}

static int64_t end_of(enum granularity granularity, const struct zone *zone, int64_t instant) {
    if (granularity == BY_TOTAL) return INT64_MAX;
    if (granularity == BY_MINUTE) return round_up(instant + 1, MINUTE_SECONDS);
    if (granularity == BY_HOUR) return hour_from(zone, instant + 1);
    const int64_t longest = granularity == BY_MONTH ? 31 : granularity == BY_WEEK ? 7 : 1;
    return zone_midnight(
        zone, first_day(granularity, first_day(granularity, zone_day_at(zone, instant)) + longest));
}

/* The buckets from `edge` up to this instant all have the usual length, and so need no calendar
 * (bench: ad_day_by_minute). */
static int64_t even_until(enum granularity granularity, const struct zone *zone, int64_t edge) {
    if (granularity == BY_MINUTE) return INT64_MAX;
    return granularity == BY_HOUR ? zone_period_at(zone, edge).end : edge;
}

static struct span widened_range(const struct bucket_options *options) {
    const enum granularity whole = options->clips || options->granularity == BY_TOTAL
                                       ? BY_MINUTE
                                       : min_u32(options->granularity, BY_DAY);
    return (struct span){whole_bucket_start(whole, options->zone, options->range.from),
                         end_of(whole, options->zone, options->range.to - 1)};
}

bool buckets_cut(struct buckets *buckets, const struct bucket_options *options, size_t limit,
                 struct error *err) {
    const enum granularity granularity = options->granularity;
    const struct zone *zone = options->zone;
    const struct span range = widened_range(options);
    const int64_t usual = granularity_seconds(granularity), extra = options->extra_edge;
    LIST(int64_t) edges = {0};
    bool ok = list_push(&edges, range.from, err);
    for (int64_t edge = range.from, even_end = edge; ok && edge < range.to;) {
        const bool may_be_ragged = edge == range.from || edge == extra;
        if (!may_be_ragged && edge >= even_end) even_end = even_until(granularity, zone, edge);
        const bool is_even = usual && !may_be_ragged && edge + usual < even_end;
        edge = min_i64(is_even ? edge + usual : end_of(granularity, zone, edge),
                       extra && edge < extra ? extra : range.to);
        ok =
            edges.count <= limit
                ? list_push(&edges, edge, err)
                : error_set(err, ERR_TOO_LARGE,
                            "the range has more than %zu buckets by %s; ask for a shorter range or "
                            "a coarser granularity",
                            limit, granularity_name(granularity));
    }
    *buckets = (struct buckets){edges.count - 1, edges.items,
                                whole_bucket_start(granularity, zone, range.from)};
    return ok;
}
