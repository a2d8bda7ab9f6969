/* How far some long work has got. Any thread may update or read it. The functions accept NULL, for
 * work that nobody is watching. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *_Atomic stage; /* a literal, such as "reading" */
    atomic_bool counts_bytes;
    _Atomic uint64_t done, total; /* 0 if the total isn't known */
};

static inline void progress_begin(struct progress *progress, const char *stage, uint64_t total,
                                  bool counts_bytes) {
    if (!progress) return;
    progress->done = 0;
    progress->total = total;
    progress->counts_bytes = counts_bytes;
    progress->stage = stage;
}

static inline void progress_add(struct progress *progress, uint64_t amount) {
    if (progress) progress->done += amount;
}
