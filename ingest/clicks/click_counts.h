/* What has become of a process's clicks since it started, for its metrics. Starts as {0}. Safe from
 * any thread. */
#pragma once

#include "ingest/clicks/rules/rules.h"

struct click_counts {
    /* By the collector: */
    _Atomic uint64_t accepted, rejected[REJECT_CODES];
    /* By the counter: */
    _Atomic uint64_t valid, invalid[REASONS], repeats, other_owners, below_floor;
    _Atomic uint64_t warnings[WARNING_CODES];
};

/* Counts each warning, and logs the first of each code, since nobody may be reading the replies. */
void click_counts_note_warnings(struct click_counts *counts, const struct warnings *warnings);

/* Adds the warning `below_floor`, for clicks whose minute is before `floor`. */
bool warn_of_floor(int64_t floor, struct warnings *warnings, struct error *err);
