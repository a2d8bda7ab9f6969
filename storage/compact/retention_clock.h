/* The time that retention goes by. It follows the wall clock, but gains on the time that the server
 * has been running by at most a day at each start, and an hour each hour. So a clock that leaps a
 * year ahead expires one day's data, and not a year's. Safe from any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* All in seconds. */
struct retention_clock {
    pthread_mutex_t lock;
    int64_t time;
    int64_t uptime; /* clock_uptime() when `time` last moved */
    int64_t credit; /* how much it may gain at once */
    bool is_quiet;  /* nothing expires, so a leap isn't worth logging */
    bool is_behind; /* which has been logged */
};

/* `saved` is the `time` that an earlier process reached. */
void retention_clock_init(struct retention_clock *clock, int64_t saved, bool is_quiet);

struct retention_time {
    int64_t reached; /* it never falls; this is what to save */
    int64_t now;     /* the same, but never ahead of the wall clock */
    int64_t lag;     /* how far `now` is behind the wall clock */
};

/* With `trusts_wall`, the wall clock is taken as it is. */
struct retention_time retention_clock_read(struct retention_clock *clock, bool trusts_wall);
