#include "storage/write/arrivals.h"

#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

/* The known time is capped as well, in case the clock has been set back since. */
static int64_t advance(int64_t known, int64_t arrived, int64_t now) {
    return min_i64(max_i64(known, arrived), now);
}

static struct stream_time update(struct arrivals *arrivals, struct stream_time batch) {
    pthread_mutex_lock(&arrivals->lock);
    const int64_t now = clock_now();
    const struct stream_time old = arrivals->time,
                             time = {advance(old.newest_minute, batch.newest_minute, now),
                                     advance(old.watermark, batch.watermark, now)};
    arrivals->time = time;
    if (time.newest_minute != old.newest_minute || time.watermark != old.watermark)
        control_file_note_arrivals(arrivals->control, time);
    pthread_mutex_unlock(&arrivals->lock);
    return time;
}

void arrivals_init(struct arrivals *arrivals, struct control_file *control,
                   struct stream_time stored) {
    *arrivals = (struct arrivals){.control = control, .time = control->state.arrived};
    pthread_mutex_init(&arrivals->lock, NULL);
    if (!arrivals->time.newest_minute && !arrivals->time.watermark) update(arrivals, stored);
}

void arrivals_note(struct arrivals *arrivals, struct stream_time batch) { update(arrivals, batch); }

struct stream_time arrivals_read(struct arrivals *arrivals) {
    return update(arrivals, (struct stream_time){0});
}
