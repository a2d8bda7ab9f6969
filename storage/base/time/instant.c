#include "storage/base/time/instant.h"

#include "storage/base/buffer.h"
#include "storage/base/numbers.h"
#include "storage/base/time/calendar.h"

#include <inttypes.h>
#include <stdio.h>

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

/* The three numbers are split into their digits side by side, in one word (bench:
 * ad_day_by_minute). */
char *clock_face_format(char *out, uint32_t seconds) {
    const uint32_t minutes = seconds / 60, hours = minutes / 60;
    const uint64_t numbers =
        hours | (uint64_t)(minutes - 60 * hours) << 24 | (uint64_t)(seconds - 60 * minutes) << 48;
    const uint64_t tens = numbers * 103 >> 10 & UINT64_C(0x000F00000F00000F);
    const uint64_t text = load_u64("00:00:00") + tens + ((numbers - 10 * tens) << 8);
    return (char *)memcpy(out, &text, sizeof text) + sizeof text;
}

char *time_of_day_format(char *out, int64_t local, int32_t offset) {
    *out = 'T';
    out = clock_face_format(out + 1, (uint32_t)(local - round_down(local, DAY_SECONDS)));
    if (!offset) {
        *out = 'Z';
        return out + 1;
    }
    out = two_digits(out, offset < 0 ? '-' : '+', abs(offset) / HOUR_SECONDS);
    return two_digits(out, ':', abs(offset) / MINUTE_SECONDS % 60);
}

struct instant_text instant_in(const struct zone *zone, int64_t instant) {
    const int32_t offset =
        zone_period_at(zone, max_i64(START_OF_YEAR_0, min_i64(instant, END_OF_YEAR_9999))).offset;
    struct instant_text out;
    if (instant < START_OF_YEAR_0 - offset || instant >= END_OF_YEAR_9999 - offset) {
        snprintf(out.text, sizeof out.text, "%" PRId64, instant);
        return out;
    }
    const int64_t local = instant + offset;
    *time_of_day_format(date_format(out.text, divide_down(local, DAY_SECONDS)), local, offset) =
        '\0';
    return out;
}

struct instant_text instant_utc(int64_t instant) { return instant_in(zone_utc(), instant); }
