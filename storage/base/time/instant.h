/* Parses and formats timestamps. An instant is a point in time, in seconds since 1970 UTC. */
#pragma once

#include "storage/base/time/zone.h"

struct instant {
    int64_t seconds; /* since 1970, rounded down */
    int nanoseconds;
    bool is_date; /* a bare date: `seconds` is its first instant */
    int64_t day;  /* of a bare date */
};

enum date_order { DATES_UNORDERED, DATES_DMY, DATES_MDY };

/* "dmy" or "mdy". Fails with ERR_INVALID. */
bool date_order_parse(struct text text, enum date_order *out, struct error *err);

/* What a time's text may leave open. */
struct time_style {
    const struct zone *zone;
    enum date_order date_order;
    bool is_in_row; /* 202610141000 and 2026-10-14 10 are times there, but not in a parameter */
};

/* Reads RFC 3339 and its looser forms, a bare date, or an epoch count in seconds to nanoseconds.
 * Fails with ERR_INVALID and a message that goes on from the value: "is not a time ...". */
bool instant_parse(struct text text, struct time_style style, struct instant *out,
                   struct error *err);
/* Whether `text` is a time in any style, and whether it is a date with no time of day. */
bool instant_is_written(struct text text);
bool instant_is_bare_date(struct text text);

/* 15m, 6h or 30d, from 1 up. */
bool duration_parse(struct text text, int64_t *seconds);

/* The instants whose year has four digits. */
#define START_OF_YEAR_0 INT64_C(-62167219200)
#define END_OF_YEAR_9999 INT64_C(253402300800)

enum { INSTANT_BYTES = 32, DATE_BYTES = 10, CLOCK_FACE_BYTES = 8 };

/* "2026-10-14", and returns its end. */
char *date_format(char *out, int64_t day);
/* "10:00:00" for the seconds since midnight, and returns its end. */
char *clock_face_format(char *out, uint32_t seconds);
/* "T10:00:00Z" or "T06:00:00-04:00" for a local time, and returns its end. */
char *time_of_day_format(char *out, int64_t local, int32_t offset);

struct instant_text {
    char text[INSTANT_BYTES];
};

/* An instant whose year doesn't fit in four digits, as a damaged file may hold, is written as its
 * number of seconds. */
struct instant_text instant_in(const struct zone *zone, int64_t instant);
struct instant_text instant_utc(int64_t instant);
