/* The second step of a write: it turns totals into rises. Each row's key is looked up in the stored
 * segments of its partition, and the row becomes max(0, new total − stored total). If 10 is stored
 * and 12 arrives, 2 is written; if 12 arrives again, nothing is. Readers then only ever add up. */
#pragma once

#include "storage/base/threads/jobs.h"
#include "storage/base/threads/pool.h"
#include "storage/model/batch.h"
#include "storage/snapshot/level.h"

struct settle_options {
    struct segment_files *files;
    struct pool *helpers;
    struct level *const *stored; /* all that is stored at the batch's tier */
    size_t level_count;
    const struct jobs *jobs; /* if not NULL, cancelling them ends the work */
    bool to_files;           /* rather than to memory */
};

/* Adds a segment or two to `rises` for each partition in which a key rose, and counts those keys in
 * the batch. A row for a window that a damaged segment has rows of is rejected, since its stored
 * total is unknown. The rows must have been admitted, and are used up. */
bool settle_batch(const struct settle_options *options, struct batch *batch,
                  struct level_edit *rises, struct error *err);
