/* Reading instants, as programs, databases and spreadsheets write them. */
#include "storage/base/numbers.h"
#include "storage/base/time/calendar.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"

enum { SMALLEST_EPOCH = 100000000 }; /* below it, 2013 and 20130101 are meant as dates */

static bool not_a_time(struct error *err) {
    return error_set(err, ERR_INVALID, "is not a time such as 2026-10-14T10:00:00Z or 1791972000");
}

static bool too_small(struct text number, struct error *err) {
    return error_set(err, ERR_INVALID, "is too small for an epoch time; %s",
                     number.size == 8 ? "if it is YYMMDDHH, put the century before it"
                                      : "a date is written 2026-10-14, and not as a "
                                        "spreadsheet's count of days");
}

static bool skip_spaces(struct text *in) {
    const size_t size = in->size;
    while (text_skip(in, " ") || text_skip(in, "\u00a0") || text_skip(in, "\u202f")) continue;
    return in->size < size;
}

static bool skip_any_case(struct text *in, const char *lower_case) {
    const size_t size = strlen(lower_case);
    const bool found =
        in->size >= size && text_is_any_case((struct text){in->data, size}, lower_case);
    if (found) *in = text_after(*in, size);
    return found;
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

/* In English, in full or by its first three letters. */
static bool read_month_name(struct text *in, int *month) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (*month = 1; *month <= 12; ++*month) {
        const char *name = names[*month - 1];
        if (skip_any_case(in, name) || skip_any_case(in, (char[]){name[0], name[1], name[2], 0}))
            return true;
    }
    return false;
}

/* 2026-10-14, 2026/10/14 or 20261014. */
static bool read_year_first(struct text *in, struct date *date) {
    if (!text_take_digits(in, 4, 4, &date->year) || !in->size) return false;
    const char mark[] = {(char)(is_digit(in->data[0]) ? 0 : in->data[0]), 0};
    const size_t fewest = *mark ? 1 : 2;
    return strchr("-/.", *mark) && text_skip(in, mark) &&
           text_take_digits(in, fewest, 2, &date->month) && text_skip(in, mark) &&
           text_take_digits(in, fewest, 2, &date->day);
}

/* 14 Oct 2026, 14-Oct-2026 or Oct 14, 2026. */
static bool read_worded(struct text *in, struct date *date) {
    const bool day_first = text_take_digits(in, 1, 2, &date->day);
    if ((day_first && !text_skip(in, "-") && !skip_spaces(in)) ||
        !read_month_name(in, &date->month) ||
        (!day_first && !(skip_spaces(in) && text_take_digits(in, 1, 2, &date->day))))
        return false;
    text_skip(in, ",");
    return (text_skip(in, "-") || skip_spaces(in)) && text_take_digits(in, 4, 4, &date->year);
}

/* 14/10/2026 or 10/14/26. Without an order, `ambiguous` says whether there are two readings. */
static bool read_year_last(struct text *in, enum date_order order, struct date *date,
                           bool *ambiguous) {
    int first, second;
    if (!text_take_digits(in, 1, 2, &first) || !in->size) return false;
    const char mark[] = {in->data[0], 0};
    if (!*mark || !strchr("-/.", *mark) || !text_skip(in, mark) ||
        !text_take_digits(in, 1, 2, &second) || !text_skip(in, mark))
        return false;
    const size_t size = in->size;
    if (!text_take_digits(in, 2, 4, &date->year) || size - in->size == 3) return false;
    const bool short_year = size - in->size == 2;
    const bool day_first = order == DATES_DMY || (order == DATES_UNORDERED && first > 12);
    *ambiguous = order == DATES_UNORDERED &&
                 (short_year || (first <= 12 && second <= 12 && first != second));
    *date = (struct date){date->year + (short_year ? 2000 : 0), day_first ? second : first,
                          day_first ? first : second};
    return true;
}

static bool is_in_calendar(struct date date) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= days_in_month(date.year, date.month);
}

static bool read_date(struct text *in, enum date_order order, struct date *date,
                      struct error *err) {
    const struct text whole = *in;
    bool ambiguous = false;
    if (!read_year_first(in, date) && (*in = whole, !read_worded(in, date)) &&
        (*in = whole, !read_year_last(in, order, date, &ambiguous)))
        return not_a_time(err);
    if (ambiguous)
        return error_set(err, ERR_INVALID,
                         "is ambiguous: the day or the month may come first; set date_order "
                         "(--date-order) to dmy or mdy, or put the year first");
    return is_in_calendar(*date) ||
           error_set(err, ERR_INVALID, "is not a date in the calendar%s",
                     order == DATES_UNORDERED ? "" : ", or not in the order that date_order gives");
}

static bool read_half_of_day(struct text *in, int *hour) {
    struct text rest = *in;
    skip_spaces(&rest);
    const bool afternoon = skip_any_case(&rest, "pm");
    if (!afternoon && !skip_any_case(&rest, "am")) return true;
    if (*hour < 1 || *hour > 12) return false;
    *hour = *hour % 12 + (afternoon ? 12 : 0);
    *in = rest;
    return true;
}

/* 10:00, 6:00:00.000, 10:00 AM or, after a T, 100000. In a row, also just 10 or 10 AM. */
static bool read_time_of_day(struct text *in, bool is_in_row, struct instant *out) {
    int hour, minute = 0, second = 0;
    const bool after_t = skip_any_case(in, "t");
    if (!after_t) text_skip(in, ",");
    if ((!after_t && !skip_spaces(in)) || !text_take_digits(in, 1, 2, &hour)) return false;
    const bool colons = text_skip(in, ":");
    const bool is_bare_hour = is_in_row && !colons && !(in->size && is_digit(in->data[0]));
    if (!is_bare_hour && ((!colons && !after_t) || !text_take_digits(in, 2, 2, &minute)))
        return false;
    const bool has_seconds = colons ? text_skip(in, ":") : in->size && is_digit(in->data[0]);
    if (has_seconds &&
        !(text_take_digits(in, 2, 2, &second) && read_fraction(in, &out->nanoseconds)))
        return false;
    /* What followed a bare hour, such as the 30 of "10 30", would pass for an offset. */
    if (!read_half_of_day(in, &hour) || (is_bare_hour && in->size && !text_is(*in, "Z")))
        return false;
    out->seconds += hour * HOUR_SECONDS + minute * MINUTE_SECONDS + second;
    return hour < 24 && minute < 60 && second < 60;
}

/* Z, UTC, +05:30, +0530 or +05; Java's [Asia/Kolkata] or Go's UTC may follow. A space stands for
 * the + that a query string turned into one. */
static bool read_offset(struct text in, int *offset) {
    int hours = 0, minutes = 0;
    const bool spaced = skip_spaces(&in);
    const bool named =
        skip_any_case(&in, "z") || skip_any_case(&in, "utc") || skip_any_case(&in, "gmt");
    const int sign = text_skip(&in, "-") ? -1 : text_skip(&in, "+") || (spaced && !named);
    if (sign ? !text_take_digits(&in, 2, 2, &hours) : !named) return false;
    if (sign && (text_skip(&in, ":") || (in.size && is_digit(in.data[0]))) &&
        !text_take_digits(&in, 2, 2, &minutes))
        return false;
    *offset = sign * (hours * HOUR_SECONDS + minutes * MINUTE_SECONDS);
    const bool ends = !in.size || (in.data[0] == '[' && in.data[in.size - 1] == ']') ||
                      (!*offset && text_is(in, " UTC"));
    return ends && hours < 24 && minutes < 60;
}

static bool place_in_zone(const struct zone *zone, struct instant *out, struct error *err) {
    unsigned occurrences = out->is_date ? 1 : zone_occurrences(zone, out->seconds);
    if (occurrences != 1)
        return error_set(err, ERR_INVALID, "%s in that time zone; give its offset from UTC",
                         occurrences ? "occurs twice" : "never occurs");
    out->seconds = zone_first_instant(zone, out->seconds);
    return true;
}

static int two_digits(const char *at) { return 10 * (at[0] - '0') + (at[1] - '0'); }

/* Programs nearly always write 2026-10-14T10:00:00, or that with a space or a fraction. Reading it
 * in one go is several times as fast, which tells when each row has another time (bench: sorted).
 */
static bool read_usual(struct text *in, struct instant *out) {
    static const char form[] = "0000-00-00T00:00:00";
    enum { SIZE = sizeof form - 1 };
    const char *const at = in->data;
    if (in->size < SIZE) return false;
    struct text rest = text_after(*in, SIZE);
    int nanoseconds = 0;
    if ((rest.size > 1 && !read_fraction(&rest, &nanoseconds)) ||
        (rest.size && !text_is(rest, "Z")))
        return false;
    bool fits = true;
#pragma GCC unroll 19
    for (size_t i = 0; i < SIZE; i++)
        fits &=
            form[i] == '0' ? is_digit(at[i]) : at[i] == form[i] || (form[i] == 'T' && at[i] == ' ');
    if (!fits) return false;
    const struct date date = {100 * two_digits(at) + two_digits(at + 2), two_digits(at + 5),
                              two_digits(at + 8)};
    const int hour = two_digits(at + 11), minute = two_digits(at + 14),
              second = two_digits(at + 17);
    if (!is_in_calendar(date) || hour >= 24 || minute >= 60 || second >= 60) return false;
    out->day = day_of_date(date);
    out->seconds =
        out->day * DAY_SECONDS + (hour * HOUR_SECONDS + minute * MINUTE_SECONDS + second);
    out->nanoseconds = nanoseconds;
    *in = rest;
    return true;
}

/* 20261014, 2026101410, 202610141000, 20261014100007 or 20261014100007123. Only with ten digits can
 * such a number be an epoch time of this century too, in 2033 to 2036. */
static bool looks_compact(struct text in) {
    uint64_t number;
    const size_t size = in.size;
    return text_starts_with(in, "20") &&
           (size == 8 || size == 10 || size == 12 || size == 14 || size == 17) &&
           text_to_u64(in, &number) && (size != 10 || (int64_t)number > clock_now() + HOUR_SECONDS);
}

/* As a local time. */
static bool read_compact(struct text in, struct instant *out) {
    const size_t size = in.size;
    struct date date = {0};
    int hour = 0, minute = 0, second = 0, milliseconds = 0;
    int *const pairs[] = {&date.month, &date.day, &hour, &minute, &second};
    text_take_digits(&in, 4, 4, &date.year);
    for (size_t i = 0; in.size && i < COUNT_OF(pairs); i++) text_take_digits(&in, 2, 2, pairs[i]);
    if (in.size) text_take_digits(&in, 3, 3, &milliseconds);
    if (!is_in_calendar(date) || hour >= 24 || minute >= 60 || second >= 60) return false;
    const int64_t day = day_of_date(date);
    *out = (struct instant){.seconds = day * DAY_SECONDS +
                                       (hour * HOUR_SECONDS + minute * MINUTE_SECONDS + second),
                            .nanoseconds = milliseconds * 1000000,
                            .is_date = size == 8,
                            .day = day};
    return true;
}

bool instant_parse(struct text text, struct time_style style, struct instant *out,
                   struct error *err) {
    *out = (struct instant){0};
    if (read_usual(&text, out)) return text.size || place_in_zone(style.zone, out, err);
    if (style.is_in_row && looks_compact(text)) {
        if (read_compact(text, out)) return place_in_zone(style.zone, out, err);
        if (text.size == 10)
            return error_set(err, ERR_INVALID,
                             "is no date with an hour from 00 to 23, and lies in the future as an "
                             "epoch time");
    }
    if (read_epoch(text, out))
        return !out->seconds || out->seconds >= SMALLEST_EPOCH || too_small(text, err);
    if (style.is_in_row && text.size > 2 && (text.data[1] == ':' || text.data[2] == ':'))
        return error_set(err, ERR_INVALID,
                         "is not a time, since it has no date; join the date's column to it, as in "
                         "--field time=date+time");
    struct date date;
    if (!read_date(&text, style.date_order, &date, err)) return false;
    *out = (struct instant){day_of_date(date) * DAY_SECONDS, .is_date = !text.size,
                            .day = day_of_date(date)};
    if (!out->is_date && !read_time_of_day(&text, style.is_in_row, out)) return not_a_time(err);
    if (!text.size) return place_in_zone(style.zone, out, err);
    int offset;
    if (!read_offset(text, &offset))
        return error_set(err, ERR_INVALID,
                         "doesn't end in a known offset such as Z, UTC or +05:30");
    out->seconds -= offset;
    return true;
}

static bool parse_in_any_style(struct text text, struct instant *out) {
    struct time_style style = {.zone = zone_utc(), .is_in_row = true};
    struct error ignored;
    for (style.date_order = DATES_DMY; style.date_order <= DATES_MDY; style.date_order++)
        if (instant_parse(text, style, out, &ignored)) return true;
    return false;
}

bool instant_is_written(struct text text) {
    struct instant instant;
    return parse_in_any_style(text, &instant) && instant.seconds != 0;
}

bool instant_is_bare_date(struct text text) {
    struct instant instant;
    return parse_in_any_style(text, &instant) && instant.is_date;
}

bool date_order_parse(struct text text, enum date_order *out, struct error *err) {
    *out = text_is(text, "dmy") ? DATES_DMY : text_is(text, "mdy") ? DATES_MDY : DATES_UNORDERED;
    return *out != DATES_UNORDERED ||
           error_set(err, ERR_INVALID, "\"%.*s\" is not dmy or mdy", TEXT_SHOWN(text));
}
