#include "storage/base/time/calendar.h"

#include "storage/base/numbers.h"

#include <stdbool.h>

static bool is_leap(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

int days_in_month(int year, int month) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && is_leap(year));
}

int64_t day_of_date(struct date date) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    enum { DAYS_BEFORE_1970 = 719162 };
    int64_t years = date.year - 1;
    int64_t leap_days = divide_down(years, 4) - divide_down(years, 100) + divide_down(years, 400) +
                        (date.month > 2 && is_leap(date.year));
    return 365 * years + leap_days + days_before[date.month - 1] + date.day - 1 - DAYS_BEFORE_1970;
}

/* It counts in years that start on 1 March, so that a leap day comes last, and in quarters of a
 * day. */
struct date date_of_day(int64_t day) {
    enum {
        DAYS_IN_400_YEARS = 146097,
        DAYS_IN_4_YEARS = 1461,
        DAYS_IN_5_MONTHS = 153,
        DAYS_FROM_MARCH_0000 = 719468
    };
    const int64_t quarters = 4 * (day + DAYS_FROM_MARCH_0000) + 3,
                  century = divide_down(quarters, DAYS_IN_400_YEARS);
    const int in_century = (int)(quarters - century * DAYS_IN_400_YEARS) | 3,
              fifths = 5 * (in_century % DAYS_IN_4_YEARS / 4) + 2,
              month = fifths / DAYS_IN_5_MONTHS + 3;
    return (struct date){.year = 100 * (int)century + in_century / DAYS_IN_4_YEARS + (month > 12),
                         .month = month > 12 ? month - 12 : month,
                         .day = fifths % DAYS_IN_5_MONTHS / 5 + 1};
}

int weekday_of_day(int64_t day) { return (int)(day + 3 - round_down(day + 3, 7)); }
