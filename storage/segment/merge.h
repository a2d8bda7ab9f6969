/* Merges segments into a new one, by way of merger.h. Every job that rewrites segments uses it: on
 * the way, it can fold rows into the next tier (minutes into hours, hours into days), drop or
 * combine time slots, move an ad to another owner, or leave out what is being erased. */
#pragma once

#include "storage/base/threads/jobs.h"
#include "storage/segment/merger.h"

/* More would work, but slowly. */
enum { MOST_MERGE_INPUTS = 64 };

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
    uint64_t stretch_starts; /* if not 0, each slot is added to the last of these up to it */
    const struct key_change *key_change;
    struct erased_key left_out;
    /* The rows of these slots go to a second segment. Once it is set, it is the caller's, even on
     * failure. */
    uint64_t split_slots;
    struct segment **split;
};

/* Sets `out` to NULL if no row is left. A file is synced, and disposable. */
bool segments_merge(const struct merge_options *options, struct segment **out, struct error *err);
