/* Replaces the C library's clock_gettime in the test program that includes this, so that the steady
 * clocks move only when the test moves them. */
#pragma once

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static time_t steady_seconds = 1000;

int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    if (clock_id != CLOCK_MONOTONIC && clock_id != CLOCK_MONOTONIC_COARSE)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    *tp = (struct timespec){.tv_sec = steady_seconds};
    return 0;
}
