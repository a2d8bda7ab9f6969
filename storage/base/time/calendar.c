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

struct date date_of_day(int64_t day) {
    enum { DAYS_IN_400_YEARS = 146097 };
    struct date date = {1971 + (int)divide_down(400 * day, DAYS_IN_400_YEARS), 1, 1};
    while (day_of_date(date) > day) date.year--;
    date.month = (int)min_i64((day - day_of_date(date)) / 28 + 1, 12);
    while (day_of_date(date) > day) date.month--;
    date.day += (int)(day - day_of_date(date));
    return date;
}

int weekday_of_day(int64_t day) { return (int)(day + 3 - round_down(day + 3, 7)); }
