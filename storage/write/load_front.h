/* Where a bulk load is putting its rows just now. The partitions behind it can be flushed and
 * folded at once, while work on those within it would soon have to be done again (bench: just
 * loaded, sorted). It only guides that timing. Safe from any thread. */
#pragma once

#include "storage/snapshot/level.h"

/* Starts as {0}. */
struct load_front {
    _Atomic int64_t from, to;
    _Atomic int64_t noted_ms; /* by clock_steady_ms */
};

/* `risen` has the segments of a bulk batch. Its few late rows are not part of the front. */
void load_front_note(struct load_front *front, const struct level *risen);
/* {0, 0} if no load is under way. */
struct span load_front_span(const struct load_front *front);
