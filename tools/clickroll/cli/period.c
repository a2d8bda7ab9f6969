#include "tools/clickroll/cli/period.h"

#include "http/api/request/range.h"
#include "storage/base/time/instant.h"

#include <stdio.h>

static int count_ways(const struct period_flags *flags) {
    return !!flags->month + !!flags->day + !!flags->hour + (flags->from || flags->to);
}

bool period_is_given(const struct period_flags *flags) { return count_ways(flags) > 0; }

static bool read_month(const char *flag, const struct zone *zone, struct span *range,
                       struct error *err) {
    struct text in = text_of(flag);
    struct date first = {.day = 1};
    if (!text_take_digits(&in, 4, 4, &first.year) || !text_skip(&in, "-") ||
        !text_take_digits(&in, 2, 2, &first.month) || in.size || first.month < 1 ||
        first.month > 12)
        return error_set(err, ERR_INVALID, "--month \"%s\" is not a month such as 2026-10", flag);
    const int64_t day = day_of_date(first), next = day + days_in_month(first.year, first.month);
    *range = (struct span){zone_midnight(zone, day), zone_midnight(zone, next)};
    return true;
}

static bool read_day(const char *flag, const struct zone *zone, struct span *range,
                     struct error *err) {
    struct instant day;
    if (!instant_parse(text_of(flag), (struct time_style){.zone = zone}, &day, err) || !day.is_date)
        return error_set(err, ERR_INVALID, "--day \"%s\" is not a date such as 2026-10-27", flag);
    *range = (struct span){day.seconds, zone_midnight(zone, day.day + 1)};
    return true;
}

static bool read_hour(const char *flag, const struct zone *zone, struct span *range,
                      struct error *err) {
    char whole[64];
    snprintf(whole, sizeof whole, strchr(flag, ':') ? "%s" : "%s:00", flag);
    struct instant start;
    if (!instant_parse(text_of(whole), (struct time_style){.zone = zone}, &start, err) ||
        start.nanoseconds ||
        (start.seconds + zone_period_at(zone, start.seconds).offset) % HOUR_SECONDS)
        return error_set(err, ERR_INVALID, "--hour \"%s\" is not an hour such as 2026-10-27T10",
                         flag);
    *range = (struct span){start.seconds, start.seconds + HOUR_SECONDS};
    return true;
}

bool period_read(const struct period_flags *flags, const char *tz, struct span *range,
                 struct error *err) {
    const struct zone *zone = zone_utc();
    if (tz && !zone_find(text_of(tz), &zone, err)) return false;
    if (count_ways(flags) != 1)
        return error_set(err, ERR_INVALID,
                         "give one of --month, --day, --hour, or --from with --to");
    if (flags->month) return read_month(flags->month, zone, range, err);
    if (flags->day) return read_day(flags->day, zone, range, err);
    if (flags->hour) return read_hour(flags->hour, zone, range, err);
    if (!flags->from || !flags->to) return error_set(err, ERR_INVALID, "give both --from and --to");
    const struct range_words words = {text_of(flags->from), text_of(flags->to),
                                      .must_be_exact = true};
    return range_parse(words, zone, 0, range, err) &&
           (!(range->from % MINUTE_SECONDS || range->to % MINUTE_SECONDS) ||
            error_set(err, ERR_INVALID, "--from and --to must be whole minutes"));
}
