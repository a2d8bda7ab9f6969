/* Merges sorted segments into one, adding up the rows that have the same key. It streams the
 * rows, so its memory doesn't grow with their number. Every job that rewrites segments uses it:
 * on the way, it can fold rows into the next tier (minutes into hours, hours into days), drop
 * time slots, or move an ad to another campaign or account. */
#pragma once

#include "storage/base/threads/jobs.h"
#include "storage/segment/segment.h"

/* More would work, but slowly. */
enum { MOST_MERGE_INPUTS = 64 };

/* An ad's rows move from one key to another. */
struct key_change {
    struct ad_key from, to;
};

struct merge_options {
    struct segment_files *files;
    struct segment *const *inputs; /* of one tier, and of one partition of the output */
    size_t count;
    bool in_memory;
    const struct jobs *jobs; /* may be NULL; once they are cancelled, so is the merge */
    bool gives_way;          /* to queries; see jobs_give_way */
    /* What happens to the rows on their way, if anything. */
    bool folds; /* they become rows of the next tier */
    uint64_t dropped_slots;
    const struct key_change *key_change;
    /* The rows of these slots go to a second segment. Once it is set, it is the caller's, even on
     * failure. */
    uint64_t split_slots;
    struct segment **split;
};

/* Sets `out` to NULL if no row is left. A file is synced, and disposable. */
bool segments_merge(const struct merge_options *options, struct segment **out, struct error *err);
