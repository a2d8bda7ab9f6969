#include "storage/compact/retention_clock.h"

#include "storage/base/log.h"
#include "storage/base/numbers.h"
#include "storage/base/time/calendar.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"

void retention_clock_init(struct retention_clock *clock, int64_t saved, bool is_quiet) {
    *clock = (struct retention_clock){
        .time = saved, .uptime = clock_uptime(), .credit = DAY_SECONDS, .is_quiet = is_quiet};
    pthread_mutex_init(&clock->lock, NULL);
}

/* Unused credit adds up to an hour at most, or else a year of running would pay for a leap of a
 * year. */
static void advance(struct retention_clock *clock, int64_t uptime, int64_t wall) {
    const int64_t allowed = clock->credit + 2 * max_i64(uptime - clock->uptime, 0);
    const int64_t step = min_i64(max_i64(wall - clock->time, 0), allowed);
    clock->time += step;
    clock->credit = min_i64(allowed - step, max_i64(clock->credit, HOUR_SECONDS));
}

static void log_change(struct retention_clock *clock, int64_t wall) {
    const bool is_behind = wall > clock->time;
    if (is_behind && !clock->is_behind)
        log_event(LOG_ERROR,
                  "the clock has leapt to %s, or the server has been down for long; retention goes "
                  "by %s, and catches up an hour each hour. Check the clock before any "
                  "restart, since each start lets retention gain a day",
                  instant_utc(wall).text, instant_utc(clock->time).text);
    if (!is_behind && clock->is_behind) log_event(LOG_INFO, "retention goes by the clock again");
    clock->is_behind = is_behind;
}

struct retention_time retention_clock_read(struct retention_clock *clock, bool trusts_wall) {
    pthread_mutex_lock(&clock->lock);
    const int64_t uptime = clock_uptime(), wall = clock_now();
    if (trusts_wall)
        clock->time = wall;
    else
        advance(clock, uptime, wall);
    clock->uptime = uptime;
    if (!clock->is_quiet) log_change(clock, wall);
    const int64_t reached = clock->time, now = min_i64(reached, wall);
    pthread_mutex_unlock(&clock->lock);
    return (struct retention_time){.reached = reached, .now = now, .lag = wall - now};
}
