/* Counts the segments, rows and bytes of a snapshot, for /v1/status and /metrics. */
#pragma once

#include "storage/snapshot/snapshot.h"

/* The stream's tiers, and then the files of all final runs. */
enum { USAGE_FINAL = TIER_COUNT, USAGE_KINDS };

struct usage {
    uint64_t segments, rows, bytes;
};

const char *usage_name(unsigned kind);
void usage_measure(const struct snapshot *snapshot, struct usage usages[USAGE_KINDS]);
/* How many of the stream's files merging would get rid of. */
uint64_t usage_backlog(const struct snapshot *snapshot);
/* How many files, of the stream or of runs, have been found damaged or missing. */
uint64_t usage_damaged(const struct snapshot *snapshot);
