#include "storage/base/time/zone.h"

#include "storage/base/buffer.h"
#include "storage/base/numbers.h"
#include "storage/base/time/calendar.h"
#include "storage/base/time/zone_rule.h"

enum { LARGEST_OFFSET = 26 * HOUR_SECONDS };

struct transition {
    int64_t instant;
    int32_t offset;
};

struct zone {
    bool has_rule;
    struct zone_rule rule; /* from the last transition on */
    size_t count;
    struct transition *transitions; /* the first is at INT64_MIN */
};

const struct zone *zone_utc(void) {
    static struct transition always = {INT64_MIN, 0};
    static const struct zone utc = {.count = 1, .transitions = &always};
    return &utc;
}

struct tzif_counts {
    size_t utc_flags, standard_flags, leap_seconds, transitions, types, name_bytes;
};

static bool read_header(struct cursor *in, struct tzif_counts *counts) {
    const uint8_t *start = cursor_take(in, 20);
    size_t *fields[] = {&counts->utc_flags,   &counts->standard_flags, &counts->leap_seconds,
                        &counts->transitions, &counts->types,          &counts->name_bytes};
    for (size_t i = 0; i < COUNT_OF(fields); i++) *fields[i] = __builtin_bswap32(cursor_u32(in));
    return start && !in->failed && memcmp(start, "TZif", 4) == 0 && start[4] >= '2' &&
           counts->types > 0 && counts->leap_seconds == 0;
}

/* Reads the second, 64-bit half of the file, and its footer. */
static bool read_tzif(struct zone *zone, struct cursor in, struct error *err) {
    struct tzif_counts n;
    if (!read_header(&in, &n)) return false;
    cursor_take(&in,
                5 * n.transitions + 6 * n.types + n.name_bytes + n.standard_flags + n.utc_flags);
    if (!read_header(&in, &n)) return false;
    const uint8_t *instants = cursor_take(&in, 8 * n.transitions);
    const uint8_t *type_numbers = cursor_take(&in, n.transitions);
    const uint8_t *types = cursor_take(&in, 6 * n.types);
    cursor_take(&in, n.name_bytes + n.standard_flags + n.utc_flags);
    if (in.failed || !instants || !type_numbers || !types) return false;

    zone->count = n.transitions + 1;
    zone->transitions = allocate(zone->count, sizeof *zone->transitions, err);
    if (!zone->transitions) return false;
    for (size_t i = 0; i < zone->count; i++) {
        struct transition *t = &zone->transitions[i];
        size_t type = i ? type_numbers[i - 1] : 0;
        if (type >= n.types) return false;
        t->instant = i ? (int64_t)__builtin_bswap64(load_u64(instants + 8 * (i - 1))) : INT64_MIN;
        t->offset = (int32_t)__builtin_bswap32(load_u32(types + 6 * type));
        if (llabs(t->offset) > LARGEST_OFFSET || (i && t->instant <= t[-1].instant)) return false;
    }
    struct text footer = cursor_text(&in, cursor_left(&in));
    /* The footer lies between two line feeds. A file without them is only partly written. */
    if (footer.size < 2 || footer.data[footer.size - 1] != '\n') return false;
    footer = text_trim(footer);
    zone->has_rule = footer.size > 0;
    return !zone->has_rule || zone_rule_parse(footer, &zone->rule);
}

bool zone_parse(struct text bytes, struct zone **out, struct error *err) {
    error_format(err, ERR_INVALID, "not a TZif file");
    *out = allocate(1, sizeof **out, err);
    if (*out && read_tzif(*out, cursor_over(bytes), err)) return true;
    zone_free(*out);
    *out = NULL;
    return false;
}

void zone_free(struct zone *zone) {
    if (zone) free(zone->transitions);
    free(zone);
}

struct zone_period zone_period_at(const struct zone *zone, int64_t instant) {
    size_t low = 0, high = zone->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(zone->transitions[middle].instant <= instant ? &low : &high) = middle;
    }
    const struct transition *last = &zone->transitions[low];
    if (high < zone->count)
        return (struct zone_period){last->instant, last[1].instant, last->offset};
    if (!zone->has_rule) return (struct zone_period){last->instant, INT64_MAX, last->offset};
    struct zone_period period = zone_rule_period_at(&zone->rule, instant);
    period.begin = max_i64(period.begin, last->instant);
    return period;
}

int64_t zone_first_instant(const struct zone *zone, int64_t local) {
    struct zone_period period = zone_period_at(zone, local - LARGEST_OFFSET);
    while (local - period.offset >= period.end) period = zone_period_at(zone, period.end);
    return max_i64(local - period.offset, period.begin);
}

unsigned zone_occurrences(const struct zone *zone, int64_t local) {
    unsigned count = 0;
    for (int64_t from = local - LARGEST_OFFSET; from <= local + LARGEST_OFFSET;) {
        struct zone_period period = zone_period_at(zone, from);
        count += period.begin <= local - period.offset && local - period.offset < period.end;
        from = period.end;
    }
    return count;
}

int64_t zone_midnight(const struct zone *zone, int64_t day) {
    return zone_first_instant(zone, day * DAY_SECONDS);
}

int64_t zone_day_at(const struct zone *zone, int64_t instant) {
    int64_t day = divide_down(instant + zone_period_at(zone, instant).offset, DAY_SECONDS);
    while (zone_midnight(zone, day + 1) <= instant) day++;
    return day;
}

int64_t zone_day_start(const struct zone *zone, int64_t instant, int64_t days) {
    return zone_midnight(zone, zone_day_at(zone, instant) + days);
}
