/* Adds segments up into one, in bounded memory. */
#pragma once

#include "storage/segment/segment.h"

/* More would work, but slowly. */
enum { MOST_MERGE_INPUTS = 64 };

struct merge_order {
    struct segment_files *files;
    struct segment *const *inputs; /* of one tier and partition */
    size_t count;
    bool in_memory;
    const atomic_bool *cancelled; /* once set, the merge fails with ERR_BUSY */
};

/* A file is synced, and disposable. */
bool segments_merge(const struct merge_order *order, struct segment **out, struct error *err);
