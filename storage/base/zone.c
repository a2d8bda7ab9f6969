#include "storage/base/zone.h"

#include "storage/base/buffer.h"
#include "storage/base/calendar.h"
#include "storage/base/fs.h"
#include "storage/base/numbers.h"
#include "storage/base/zone_rule.h"

#include <pthread.h>

enum { LONGEST_NAME = 64, LARGEST_OFFSET = 26 * HOUR_SECONDS };

struct transition {
    int64_t instant;
    int32_t offset;
};

struct zone {
    char name[LONGEST_NAME + 1];
    struct zone *next;
    bool has_rule;
    struct zone_rule rule; /* from the last transition on */
    size_t count;
    struct transition *transitions; /* the first is at INT64_MIN */
};

const struct zone *zone_utc(void) {
    static struct transition always = {INT64_MIN, 0};
    static const struct zone utc = {.name = "UTC", .count = 1, .transitions = &always};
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
    struct text footer = text_trim(cursor_text(&in, cursor_left(&in)));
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

/* Every IANA name is made of capitalised words, which also keeps out paths and the directory's
 * other files. */
static bool is_zone_name(struct text name) {
    if (!name.size || name.size > LONGEST_NAME) return false;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        bool capital = c != ascii_lower(c), starts_word = i == 0 || name.data[i - 1] == '/';
        bool other = c != ascii_upper(c) || is_digit(c) || (c && strchr("/_+-", c));
        if (!capital && (starts_word || !other)) return false;
    }
    return true;
}

static struct zone *load(struct text name, struct error *err) {
    const char *directory = getenv("TZDIR");
    struct path path =
        path_format("%s/%.*s", directory ? directory : "/usr/share/zoneinfo", TEXT_SHOWN(name));
    struct fs *fs = fs_system();
    struct text bytes;
    if (!is_zone_name(name) || !fs_map(fs, path.text, &bytes, err)) return NULL;
    struct zone *zone;
    if (zone_parse(bytes, &zone, err)) memcpy(zone->name, name.data, name.size);
    fs->unmap(fs, bytes);
    return zone;
}

bool zone_find(struct text name, const struct zone **out, struct error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct zone *loaded;
    *out = zone_utc();
    if (text_is_any_case(name, "utc")) return true;

    err->code = ERR_NONE;
    pthread_mutex_lock(&lock);
    struct zone *zone = loaded;
    while (zone && !text_is(name, zone->name)) zone = zone->next;
    if (!zone) {
        zone = load(name, err);
        if (zone) {
            zone->next = loaded;
            loaded = zone;
        }
    }
    pthread_mutex_unlock(&lock);
    *out = zone;
    if (zone || err->code == ERR_NOMEM) return zone != NULL;
    return error_set(err, ERR_INVALID, "\"%.*s\" is not an IANA time zone, such as Europe/Berlin",
                     TEXT_SHOWN(name));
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
