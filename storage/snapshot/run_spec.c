#include "storage/snapshot/run_spec.h"

#include "storage/base/numbers.h"
#include "storage/base/time/instant.h"

const char *run_kind_name(enum run_kind kind) { return kind == RUN_FINAL ? "final" : "correction"; }

bool is_run_id(struct text id) {
    for (size_t i = 0; i < id.size; i++) {
        const char c = id.data[i];
        if (!is_digit(c) && ascii_lower(c) == ascii_upper(c) &&
            (i == 0 || (c != '.' && c != '_' && c != '-')))
            return false;
    }
    return id.size >= 1 && id.size <= LONGEST_RUN_ID;
}

static bool check_midnight(struct text name, const struct zone *zone, const char *key, int64_t edge,
                           struct error *err) {
    return (zone_day_start(zone, edge, 0) == edge && edge % MINUTE_SECONDS == 0) ||
           error_set(err, ERR_INVALID, "%s %s is not a midnight in %.*s", key,
                     instant_in(zone, edge).text, TEXT_SHOWN(name));
}

bool run_spec_set_zone(struct run_spec *spec, struct text name, const struct zone *zone,
                       struct buffer *room, struct error *err) {
    const struct span range = spec->range;
    if (spec->grain != TIER_DAY)
        return error_set(err, ERR_INVALID,
                         "tz needs the grain day; a run of minutes serves every zone");
    if (!check_midnight(name, zone, "from", range.from, err) ||
        !check_midnight(name, zone, "to", range.to, err))
        return false;
    buffer_add_u64(room, (uint64_t)range.from);
    for (int64_t start = range.from, end, listed = start; start < range.to; start = end) {
        end = zone_day_start(zone, start, 1);
        const bool is_odd = end - start != DAY_SECONDS;
        if (is_odd && listed != start) buffer_add_u64(room, (uint64_t)start);
        if (is_odd || end == range.to) buffer_add_u64(room, (uint64_t)(listed = end));
    }
    spec->zone = name;
    spec->midnights = buffer_text(room);
    return buffer_check(room, err);
}

static size_t midnight_count(const struct run_spec *spec) {
    return spec->midnights.size / sizeof(uint64_t);
}

static int64_t midnight(const struct run_spec *spec, size_t i) {
    return (int64_t)load_u64(spec->midnights.data + i * sizeof(uint64_t));
}

static bool has_sound_midnights(const struct run_spec *spec) {
    const size_t count = midnight_count(spec);
    for (size_t i = 1; i < count; i++)
        if (midnight(spec, i) <= midnight(spec, i - 1)) return false;
    return spec->grain == TIER_DAY && count >= 2 && midnight(spec, 0) == spec->range.from &&
           midnight(spec, count - 1) == spec->range.to;
}

static bool check_edge(const struct run_spec *spec, const char *name, int64_t edge,
                       struct error *err) {
    const enum tier window = spec->kind == RUN_CORRECTION ? TIER_HOUR : run_tier(spec);
    if (edge < 0)
        return error_set(err, ERR_INVALID, "%s %s is before 1970", name, instant_utc(edge).text);
    return edge % window_seconds(window) == 0 ||
           error_set(err, ERR_INVALID, "%s %s is not a whole %s in UTC, as it must be for %s", name,
                     instant_utc(edge).text, tier_name(window),
                     spec->kind == RUN_CORRECTION ? "a correction" : "this grain");
}

bool run_spec_check(const struct run_spec *spec, struct error *err) {
    if (!is_run_id(spec->id))
        return error_set(
            err, ERR_INVALID,
            "\"%.*s\" is not a run id: use 1 to %d of A-Za-z0-9._-, a letter or digit first",
            TEXT_SHOWN(spec->id), LONGEST_RUN_ID);
    if (spec->kind == RUN_CORRECTION && spec->grain != TIER_MINUTE)
        return error_set(err, ERR_INVALID, "the grain of a correction must be minute");
    if (spec->rules.size > LONGEST_RULES)
        return error_set(err, ERR_INVALID, "rules is longer than %d bytes", LONGEST_RULES);
    if (spec->zone.size && !has_sound_midnights(spec))
        return error_set(err, ERR_INVALID, "the run's midnights don't fit its range");
    return check_edge(spec, "from", spec->range.from, err) &&
           check_edge(spec, "to", spec->range.to, err);
}

bool run_spec_equal(const struct run_spec *a, const struct run_spec *b) {
    return text_equal(a->id, b->id) && a->kind == b->kind && a->grain == b->grain &&
           a->range.from == b->range.from && a->range.to == b->range.to &&
           !a->rules.data == !b->rules.data && text_equal(a->rules, b->rules) &&
           text_equal(a->zone, b->zone);
}

static struct span window_from(int64_t origin, int64_t seconds, int64_t instant) {
    const int64_t start = origin + round_down(instant - origin, seconds);
    return (struct span){start, start + seconds};
}

struct span run_window_at(const struct run_spec *spec, int64_t instant) {
    if (!spec->zone.size) return window_from(0, window_seconds(spec->grain), instant);
    if (instant < spec->range.from) return window_from(spec->range.from, DAY_SECONDS, instant);
    if (instant >= spec->range.to) return window_from(spec->range.to, DAY_SECONDS, instant);
    size_t low = 0;
    for (size_t count = midnight_count(spec); count > 1; count -= count / 2)
        if (midnight(spec, low + count / 2) <= instant) low += count / 2;
    const struct span stretch = {midnight(spec, low), midnight(spec, low + 1)};
    return (stretch.to - stretch.from) % DAY_SECONDS
               ? stretch
               : window_from(stretch.from, DAY_SECONDS, instant);
}

struct span run_windows_within(const struct run_spec *spec, struct span span) {
    return (struct span){run_window_at(spec, span.from - 1).to, run_window_at(spec, span.to).from};
}

struct span run_day_at(const struct run_spec *spec, int64_t instant) {
    return spec->zone.size ? run_window_at(spec, instant) : window_from(0, DAY_SECONDS, instant);
}
