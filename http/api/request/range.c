#include "http/api/request/range.h"

#include "storage/base/numbers.h"
#include "storage/base/text/suggest.h"
#include "storage/base/time/calendar.h"
#include "storage/base/time/instant.h"

enum { FIRST_YEAR = 1000, LAST_YEAR = 8999 };

static bool check_year(const char *name, int64_t instant, struct error *err) {
    return (instant >= day_of_date((struct date){FIRST_YEAR, 1, 1}) * DAY_SECONDS &&
            instant < day_of_date((struct date){LAST_YEAR + 1, 1, 1}) * DAY_SECONDS) ||
           error_set(err, ERR_INVALID, "%s: the range must lie in the years %d to %d", name,
                     FIRST_YEAR, LAST_YEAR);
}

static bool read_instant(const char *name, struct text text, const struct zone *zone,
                         struct instant *out, struct error *err) {
    struct error cause;
    if (!instant_parse(text, (struct time_style){.zone = zone}, out, &cause))
        return error_set(err, ERR_INVALID, "%s \"%.*s\" %s", name, TEXT_SHOWN(text), cause.message);
    return check_year(name, out->seconds, err);
}

static bool read_last(struct text text, const struct zone *zone, struct instant to,
                      struct instant *from, struct error *err) {
    int64_t seconds;
    if (!duration_parse(text, &seconds))
        return error_set(err, ERR_INVALID, "last \"%.*s\" is not a length such as 15m, 6h or 30d",
                         TEXT_SHOWN(text));
    *from = to;
    from->seconds -= seconds;
    if (!check_year("last", from->seconds, err)) return false;
    if (text.data[text.size - 1] == 'd')
        *from =
            (struct instant){.seconds = zone_day_start(zone, to.seconds, -seconds / DAY_SECONDS)};
    return true;
}

/* Reads a period such as last_7_days, if it starts like one. Otherwise `days` stays 0. */
static bool read_day_count(struct text text, int *days, struct error *err) {
    struct text rest = text;
    if (!text_skip(&rest, "last_") || !text_take_digits(&rest, 1, 6, days)) return true;
    return (*days > 0 && text_is(rest, "_days")) ||
           error_set(err, ERR_INVALID,
                     "\"%.*s\" is not last_N_days, with N from 1 up; did you mean last_%d_days?",
                     TEXT_SHOWN(text), *days ? *days : 1);
}

/* Sets `days` to the numbers of the first day and of the one after the last. This week and this
 * month end with today. */
static bool read_period_days(struct text text, int64_t today, struct span *days,
                             struct error *err) {
    static const char *const names[] = {"today",      "yesterday",  "this_week",  "last_week",
                                        "this_month", "last_month", "last_7_days"};
    const int64_t monday = today - weekday_of_day(today),
                  first = today - date_of_day(today).day + 1;
    int count = 0;
    unsigned index = COUNT_OF(names) - 1;
    if (!read_day_count(text, &count, err) ||
        (!count && !choose_word(text, names, COUNT_OF(names), &index, err)))
        return error_wrap(err, "period");
    const struct span periods[] = {
        {today, today + 1},    {today - 1, today}, {monday, today + 1},
        {monday - 7, monday},  {first, today + 1}, {first - date_of_day(first - 1).day, first},
        {today - count, today}};
    *days = periods[index];
    return true;
}

static bool read_period(struct range_words words, const struct zone *zone, int64_t now,
                        struct span *range, struct error *err) {
    struct span days;
    if (words.from.data || words.to.data || words.last.data)
        return error_set(err, ERR_INVALID, "period takes the place of from, to and last");
    if (!read_period_days(words.period, zone_day_at(zone, now), &days, err) ||
        !check_year("period", days.from * DAY_SECONDS, err))
        return false;
    *range = (struct span){zone_midnight(zone, days.from), zone_midnight(zone, days.to)};
    return range->from < range->to ||
           error_set(err, ERR_INVALID, "period: the zone's calendar skipped that day");
}

bool range_previous_start(struct span range, const struct zone *zone, int64_t *start,
                          struct error *err) {
    range =
        (struct span){round_down(range.from, MINUTE_SECONDS), round_up(range.to, MINUTE_SECONDS)};
    *start = range.from - (range.to - range.from);
    if (!check_year("compare", *start, err)) return false;
    const int64_t first = zone_day_at(zone, range.from), end = zone_day_at(zone, range.to);
    if (zone_midnight(zone, first) != range.from || zone_midnight(zone, end) != range.to)
        return true;
    const struct date from = date_of_day(first), to = date_of_day(end);
    const int month = 2 * (12 * from.year + from.month - 1) - (12 * to.year + to.month - 1);
    *start = zone_midnight(zone, from.day == 1 && to.day == 1
                                     ? day_of_date((struct date){month / 12, month % 12 + 1, 1})
                                     : first - (end - first));
    return true;
}

bool range_parse(struct range_words words, const struct zone *zone, int64_t now, struct span *range,
                 struct error *err) {
    if (words.period.data) return read_period(words, zone, now, range, err);
    if (words.from.data && words.last.data)
        return error_set(err, ERR_INVALID, "give either from or last, not both");
    struct instant from,
        to = {.seconds = round_down(now, MINUTE_SECONDS) + (words.from.data ? MINUTE_SECONDS : 0)};
    if (words.to.data && !read_instant("to", words.to, zone, &to, err)) return false;
    if (to.is_date) to.seconds = zone_midnight(zone, to.day + 1);
    if (words.from.data
            ? !read_instant("from", words.from, zone, &from, err)
            : !read_last(words.last.data ? words.last : TEXT("1m"), zone, to, &from, err))
        return false;
    if (to.seconds < from.seconds ||
        (to.seconds == from.seconds && to.nanoseconds <= from.nanoseconds))
        return error_set(err, ERR_INVALID, "to (%s) must be after from (%s)",
                         instant_in(zone, to.seconds).text, instant_in(zone, from.seconds).text);
    if (words.must_be_exact && (from.nanoseconds || to.nanoseconds))
        return error_set(err, ERR_INVALID, "from and to must be whole minutes");
    *range = (struct span){from.seconds, to.seconds + (to.nanoseconds > 0)};
    return true;
}

bool moment_parse(const char *name, struct text text, const struct zone *zone, int64_t *out,
                  struct error *err) {
    struct instant instant;
    if (!read_instant(name, text, zone, &instant, err)) return false;
    *out = max_i64(instant.seconds, 1);
    return true;
}
