/* Cuts a dump's range into stretches. Each has up to MOST_SLOTS windows, and lies in about one
 * partition, so that few segments are read at once. */
#pragma once

#include "query/dump/dump.h"

struct stretch_cutter {
    const struct dump_spec *spec;
    const struct snapshot *snapshot;
    struct span range;
    struct run *run;       /* of SOURCE_RUN; borrowed */
    struct run_list *runs; /* those in force at the source's instant */
};

/* Window i is [edges[i], edges[i + 1]). */
struct dump_stretch {
    int64_t edges[MOST_SLOTS + 1];
    size_t count;
    struct source source;
};

/* The caller calls stretch_cutter_free even after a failure. */
bool stretch_cutter_init(struct stretch_cutter *cutter, const struct snapshot *snapshot,
                         const struct dump_spec *spec, struct error *err);
void stretch_cutter_free(struct stretch_cutter *cutter);

/* The stretch that starts at `from`, which is the start of the range or the end of a stretch. */
struct dump_stretch stretch_at(const struct stretch_cutter *cutter, int64_t from);
