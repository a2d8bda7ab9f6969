#include "storage/base/time/clock.h"

#include <time.h>

int64_t clock_steady_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

uint32_t clock_coarse_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint32_t)now.tv_sec;
}

bool clock_wait_until(pthread_cond_t *signal, pthread_mutex_t *lock, int64_t deadline_ms) {
    const struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    return pthread_cond_clockwait(signal, lock, CLOCK_MONOTONIC, &deadline) == 0;
}

/* The seconds are those of clock_now, so that a test which sets that clock sets this one too. */
int64_t clock_now_ms(void) {
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    const int64_t seconds = clock_now();
    return 1000 * seconds + (seconds == exact.tv_sec ? exact.tv_nsec / 1000000 : 0);
}
