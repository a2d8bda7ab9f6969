/* How far the stream has counted, with each row or watermark taken as no later than the moment when
 * it arrived. A row that was dated ahead of the clock then can't make a stopped stream look alive.
 * Safe from any thread. */
#pragma once

#include "storage/durable/control_file.h"

/* The control file keeps the values across a restart. */
struct arrivals {
    pthread_mutex_t lock;
    struct control_file *control;
    struct stream_time time;
};

/* `stored` is what the store's rows say, for when the control file knows nothing. */
void arrivals_init(struct arrivals *arrivals, struct control_file *control,
                   struct stream_time stored);
void arrivals_note(struct arrivals *arrivals, struct stream_time batch);
struct stream_time arrivals_read(struct arrivals *arrivals);
