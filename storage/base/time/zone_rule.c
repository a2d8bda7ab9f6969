#include "storage/base/time/zone_rule.h"

#include "storage/base/numbers.h"
#include "storage/base/time/calendar.h"

static bool skip_name(struct text *in) {
    if (text_skip(in, "<")) {
        text_split(in, '>');
        return in->data != NULL;
    }
    size_t size = 0;
    while (size < in->size && ascii_lower(in->data[size]) != ascii_upper(in->data[size])) size++;
    *in = text_after(*in, size);
    return size >= 3;
}

static bool read_number(struct text *in, int smallest, int largest, int *out) {
    return text_take_digits(in, 1, 3, out) && *out >= smallest && *out <= largest;
}

static bool read_duration(struct text *in, int most_hours, int32_t *out) {
    bool negative = text_skip(in, "-");
    if (!negative) text_skip(in, "+");
    int hours, minutes = 0, seconds = 0;
    if (!read_number(in, 0, most_hours, &hours) ||
        (text_skip(in, ":") && !read_number(in, 0, 59, &minutes)) ||
        (text_skip(in, ":") && !read_number(in, 0, 59, &seconds)))
        return false;
    *out = (negative ? -1 : 1) * (hours * HOUR_SECONDS + minutes * MINUTE_SECONDS + seconds);
    return true;
}

/* POSIX counts hours west of Greenwich. */
static bool read_offset(struct text *in, int32_t *out) {
    if (!read_duration(in, 24, out)) return false;
    *out = -*out;
    return true;
}

static bool read_day(struct text *in, struct zone_switch *out) {
    if (text_skip(in, "M")) {
        out->form = 'M';
        return read_number(in, 1, 12, &out->month) && text_skip(in, ".") &&
               read_number(in, 1, 5, &out->week) && text_skip(in, ".") &&
               read_number(in, 0, 6, &out->day);
    }
    out->form = text_skip(in, "J") ? 'J' : 'N';
    return read_number(in, out->form == 'J', 365, &out->day);
}

static bool read_switch(struct text *in, struct zone_switch *out) {
    out->seconds = 2 * HOUR_SECONDS;
    return text_skip(in, ",") && read_day(in, out) &&
           (!text_skip(in, "/") || read_duration(in, 167, &out->seconds));
}

bool zone_rule_parse(struct text text, struct zone_rule *rule) {
    *rule = (struct zone_rule){0};
    if (!skip_name(&text) || !read_offset(&text, &rule->standard_offset)) return false;
    if (!text.size) return true;
    rule->has_summer = true;
    rule->summer_offset = rule->standard_offset + HOUR_SECONDS;
    return skip_name(&text) && text.size &&
           (text.data[0] == ',' || read_offset(&text, &rule->summer_offset)) &&
           read_switch(&text, &rule->to_summer) && read_switch(&text, &rule->to_standard) &&
           !text.size;
}

static int64_t switch_day(const struct zone_switch *when, int year) {
    int64_t new_year = day_of_date((struct date){year, 1, 1});
    if (when->form == 'N') return new_year + when->day;
    if (when->form == 'J')
        return new_year + when->day - 1 + (when->day >= 60 && days_in_month(year, 2) == 29);
    int64_t first = day_of_date((struct date){year, when->month, 1});
    int into_month = (when->day + 6 - weekday_of_day(first)) % 7 + 7 * (when->week - 1);
    return first + (into_month < days_in_month(year, when->month) ? into_month : into_month - 7);
}

static void narrow(struct zone_period *period, int64_t instant, int64_t change, int32_t offset) {
    if (change > instant)
        period->end = min_i64(period->end, change);
    else if (change >= period->begin)
        *period = (struct zone_period){change, period->end, offset};
}

struct zone_period zone_rule_period_at(const struct zone_rule *rule, int64_t instant) {
    struct zone_period period = {INT64_MIN, INT64_MAX, rule->standard_offset};
    if (!rule->has_summer) return period;
    int this_year = date_of_day(divide_down(instant, DAY_SECONDS)).year;
    for (int year = this_year - 1; year <= this_year + 1; year++) {
        int64_t summer = switch_day(&rule->to_summer, year) * DAY_SECONDS + rule->to_summer.seconds;
        int64_t standard =
            switch_day(&rule->to_standard, year) * DAY_SECONDS + rule->to_standard.seconds;
        narrow(&period, instant, summer - rule->standard_offset, rule->summer_offset);
        narrow(&period, instant, standard - rule->summer_offset, rule->standard_offset);
    }
    return period;
}
