#include "storage/base/instant.h"

#include "storage/base/calendar.h"
#include "storage/base/numbers.h"

static bool not_a_time(struct error *err) {
    return error_set(err, ERR_INVALID, "is not a time such as 2026-10-14T10:00:00Z or 1791972000");
}

/* An optional ".123". What is finer than a nanosecond rounds up to one, if that is all there is. */
static bool read_fraction(struct text *in, int *nanoseconds) {
    if (!text_skip(in, ".")) return true;
    size_t size = 0;
    for (int weight = 100000000; size < in->size && is_digit(in->data[size]); size++, weight /= 10)
        *nanoseconds +=
            weight ? weight * (in->data[size] - '0') : !*nanoseconds && in->data[size] != '0';
    *in = text_after(*in, size);
    return size > 0;
}

/* The unit is told by size: 10^11 seconds lie past the year 5000, and as many ms in 1973. */
static bool read_epoch(struct text in, struct instant *out) {
    struct text whole = {in.data, 0};
    while (whole.size < in.size && is_digit(in.data[whole.size])) whole.size++;
    in = text_after(in, whole.size);
    uint64_t count;
    if (!text_to_u64(whole, &count) || !read_fraction(&in, &out->nanoseconds) || in.size)
        return false;
    for (; count >= UINT64_C(100000000000); count /= 1000)
        out->nanoseconds =
            (int)(count % 1000 * 1000000 + divide_up((uint64_t)out->nanoseconds, 1000));
    out->seconds = (int64_t)count;
    return true;
}

static bool read_date(struct text *in, struct date *date) {
    return text_take_digits(in, 4, 4, &date->year) && text_skip(in, "-") &&
           text_take_digits(in, 2, 2, &date->month) && text_skip(in, "-") &&
           text_take_digits(in, 2, 2, &date->day);
}

static bool read_time_of_day(struct text *in, struct instant *out) {
    int hour, minute, second = 0;
    if (!(text_skip(in, "T") || text_skip(in, "t") || text_skip(in, " ")) ||
        !text_take_digits(in, 2, 2, &hour) || !text_skip(in, ":") ||
        !text_take_digits(in, 2, 2, &minute))
        return false;
    if (text_skip(in, ":") &&
        !(text_take_digits(in, 2, 2, &second) && read_fraction(in, &out->nanoseconds)))
        return false;
    out->seconds += hour * HOUR_SECONDS + minute * MINUTE_SECONDS + second;
    return hour < 24 && minute < 60 && second < 60;
}

/* A space stands for the + that a query string turned into one. */
static bool read_offset(struct text in, int *offset) {
    *offset = 0;
    if (text_is_any_case(in, "z")) return true;
    int sign = text_skip(&in, "-") ? -1 : 1, hours, minutes;
    if ((sign > 0 && !text_skip(&in, "+") && !text_skip(&in, " ")) ||
        !text_take_digits(&in, 2, 2, &hours) || !text_skip(&in, ":") ||
        !text_take_digits(&in, 2, 2, &minutes))
        return false;
    *offset = sign * (hours * HOUR_SECONDS + minutes * MINUTE_SECONDS);
    return !in.size && hours < 24 && minutes < 60;
}

static bool place_in_zone(const struct zone *zone, struct instant *out, struct error *err) {
    unsigned occurrences = out->is_date ? 1 : zone_occurrences(zone, out->seconds);
    if (occurrences != 1)
        return error_set(err, ERR_INVALID, "%s in that time zone; give its offset from UTC",
                         occurrences ? "occurs twice" : "never occurs");
    out->seconds = zone_first_instant(zone, out->seconds);
    return true;
}

bool instant_parse(struct text text, const struct zone *zone, struct instant *out,
                   struct error *err) {
    *out = (struct instant){0};
    enum { SMALLEST_EPOCH = 100000000 }; /* below it, 2013 and 20130101 are meant as dates */
    if (read_epoch(text, out))
        return !out->seconds || out->seconds >= SMALLEST_EPOCH ||
               error_set(err, ERR_INVALID,
                         "is too small for an epoch time; a date is written 2026-10-14");
    struct date date;
    if (!read_date(&text, &date)) return not_a_time(err);
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > days_in_month(date.year, date.month))
        return error_set(err, ERR_INVALID, "is not a date in the calendar");
    *out = (struct instant){day_of_date(date) * DAY_SECONDS, .is_date = !text.size,
                            .day = day_of_date(date)};
    if (!out->is_date && !read_time_of_day(&text, out)) return not_a_time(err);
    if (!text.size) return place_in_zone(zone, out, err);
    int offset;
    if (!read_offset(text, &offset)) return not_a_time(err);
    out->seconds -= offset;
    return true;
}

bool duration_parse(struct text text, int64_t *seconds) {
    int count;
    if (!text_take_digits(&text, 1, 8, &count)) return false;
    *seconds = (int64_t)count * (text_is(text, "m")   ? MINUTE_SECONDS
                                 : text_is(text, "h") ? HOUR_SECONDS
                                 : text_is(text, "d") ? DAY_SECONDS
                                                      : 0);
    return *seconds > 0;
}

static char *two_digits(char *out, char before, int64_t value) {
    if (before) *out++ = before;
    *out++ = (char)('0' + value / 10);
    *out++ = (char)('0' + value % 10);
    return out;
}

char *date_format(char *out, int64_t day) {
    struct date date = date_of_day(day);
    out = two_digits(two_digits(out, 0, date.year / 100), 0, date.year % 100);
    return two_digits(two_digits(out, '-', date.month), '-', date.day);
}

char *time_of_day_format(char *out, int64_t local, int32_t offset) {
    int64_t seconds = local - round_down(local, DAY_SECONDS);
    out = two_digits(out, 'T', seconds / HOUR_SECONDS);
    out = two_digits(out, ':', seconds / MINUTE_SECONDS % 60);
    out = two_digits(out, ':', seconds % 60);
    if (!offset) {
        *out = 'Z';
        return out + 1;
    }
    out = two_digits(out, offset < 0 ? '-' : '+', abs(offset) / HOUR_SECONDS);
    return two_digits(out, ':', abs(offset) / MINUTE_SECONDS % 60);
}

struct instant_text instant_in(const struct zone *zone, int64_t instant) {
    struct instant_text out;
    int32_t offset = zone_period_at(zone, instant).offset;
    int64_t local = instant + offset;
    *time_of_day_format(date_format(out.text, divide_down(local, DAY_SECONDS)), local, offset) =
        '\0';
    return out;
}

struct instant_text instant_utc(int64_t instant) { return instant_in(zone_utc(), instant); }
