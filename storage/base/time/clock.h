/* The clocks: the wall clock for dates, and steady ones for durations. Safe from any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The wall clock, in seconds since 1970. */
int64_t clock_now(void);
/* The same in milliseconds. */
int64_t clock_now_ms(void);
/* Seconds since the machine started. Setting the wall clock doesn't move it. */
int64_t clock_uptime(void);
/* A clock that never steps, for durations and deadlines. */
int64_t clock_steady_ns(void);
static inline int64_t clock_steady_ms(void) { return clock_steady_ns() / 1000000; }
/* The same clock in seconds. It may lag by milliseconds, and is cheap enough for an inner loop. */
uint32_t clock_coarse_seconds(void);

/* pthread_cond_wait that gives up at a clock_steady_ms time, and then returns false. */
bool clock_wait_until(pthread_cond_t *signal, pthread_mutex_t *lock, int64_t deadline_ms);
