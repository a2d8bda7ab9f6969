#include "storage/snapshot/day_edges.h"

#include "storage/base/numbers.h"

enum { DAY_BITS = 20 };

static struct span span_of(int64_t instant) {
    const int64_t number =
        (instant % DAY_SECONDS / MINUTE_SECONDS << DAY_BITS) + instant / DAY_SECONDS;
    return (struct span){number, number + 1};
}

bool day_edges_add_zone(struct span_set *edges, const struct zone *zone, struct span range,
                        struct error *err) {
    for (int64_t edge = zone_day_start(zone, range.from - 1, 1); edge < range.to;
         edge = zone_day_start(zone, edge, 1))
        if (edge % HOUR_SECONDS && edge % MINUTE_SECONDS == 0 &&
            !span_set_add(edges, span_of(edge), err))
            return false;
    return true;
}

bool day_edges_add_hour(struct span_set *edges, int64_t hour, struct error *err) {
    for (int64_t minute = hour; minute < hour + HOUR_SECONDS; minute += MINUTE_SECONDS)
        if (!span_set_add(edges, span_of(minute), err)) return false;
    return true;
}

bool day_edges_have(const struct span_set *edges, int64_t instant) {
    return instant >= 0 && span_set_overlap(edges, span_of(instant));
}

uint64_t day_edges_in_hour(const struct span_set *edges, int64_t hour) {
    uint64_t minutes = 0;
    for (int64_t minute = 1; edges->count && minute < HOUR_SECONDS / MINUTE_SECONDS; minute++)
        minutes |= (uint64_t)day_edges_have(edges, hour + minute * MINUTE_SECONDS) << minute;
    return minutes;
}
