/* How far some long work has got. Any thread may move it or read it, and NULL is no gauge. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct gauge {
    const char *_Atomic stage; /* a literal, such as "reading" */
    atomic_bool counts_bytes;
    _Atomic uint64_t done, total; /* 0 if the total isn't known */
};

static inline void gauge_begin(struct gauge *gauge, const char *stage, uint64_t total,
                               bool counts_bytes) {
    if (!gauge) return;
    gauge->done = 0;
    gauge->total = total;
    gauge->counts_bytes = counts_bytes;
    gauge->stage = stage;
}

static inline void gauge_add(struct gauge *gauge, uint64_t amount) {
    if (gauge) gauge->done += amount;
}
