/* Counts one route's calls, by status and by how long they took. Safe from any thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { LATENCY_STEPS = 12, STATUS_CLASSES = 6 };

/* Starts as {0}. */
struct meter {
    const char *method, *route;
    _Atomic uint64_t by_latency[LATENCY_STEPS + 1], total_ns;
    _Atomic uint64_t by_status[STATUS_CLASSES]; /* by its first digit */
};

static inline int64_t latency_step_us(unsigned step) {
    static const int64_t bounds[LATENCY_STEPS] = {
        250, 1000, 2500, 5000, 10000, 25000, 100000, 250000, 1000000, 2500000, 10000000, 30000000};
    return bounds[step];
}

static inline void meter_count(struct meter *meter, int status, int64_t ns) {
    unsigned step = 0;
    while (step < LATENCY_STEPS && ns > 1000 * latency_step_us(step)) step++;
    meter->by_latency[step]++;
    meter->total_ns += (uint64_t)ns;
    meter->by_status[status / 100 % STATUS_CLASSES]++;
}
