#include "http/api/range.h"

#include "storage/base/numbers.h"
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

bool range_parse(struct range_words words, const struct zone *zone, int64_t now, struct span *range,
                 struct error *err) {
    if (words.from.data && words.last.data)
        return error_set(err, ERR_INVALID, "give either from or last, not both");
    struct instant from,
        to = {.seconds = round_down(now, MINUTE_SECONDS) + (words.from.data ? MINUTE_SECONDS : 0)};
    if (words.to.data && !read_instant("to", words.to, zone, &to, err)) return false;
    if (to.is_date) to.seconds = zone_first_instant(zone, (to.day + 1) * DAY_SECONDS);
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
