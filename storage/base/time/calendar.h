/* Converts between Gregorian dates and day numbers, which count from 1970-01-01. */
#pragma once

#include <stdint.h>

enum { MINUTE_SECONDS = 60, HOUR_SECONDS = 3600, DAY_SECONDS = 86400 };

/* Half-open, in seconds. */
struct span {
    int64_t from, to;
};

struct date {
    int year, month, day; /* month and day from 1 */
};

int64_t day_of_date(struct date date);
struct date date_of_day(int64_t day);
int days_in_month(int year, int month);
/* 0 for a Monday. */
int weekday_of_day(int64_t day);
