/* Replaces some of the stream's segments in one commit, while writes and compaction go on. A
 * correction, the move of an ad and an erasure are all such a rewrite; each says which segments it
 * needs, and what takes their place.
 *
 * The rewrite claims and replaces each such file, and then goes round again for those that flushes
 * and merges have made meanwhile. Only its last step takes the writer's turn. It flushes the few
 * rows that are left, replaces those files too, and commits. */
#pragma once

#include "storage/compact/flush.h"

struct rewrite {
    bool (*needs)(void *context, struct segment *segment, bool *is_needed, struct error *err);
    /* Changes `entry` to what replaces it: a segment that the caller then holds, or NULL. */
    bool (*replace)(void *context, struct level_entry *entry, struct error *err);
    /* Called in the writer's turn, just before the commit. It may add to the change and to the
     * catalog, or refuse. It may be NULL. */
    bool (*finish)(void *context, struct change *change, struct error *err);
    void *context;
};

/* The caller has CLAIM_REVISION. A failure changes nothing. */
bool rewrite_stream(struct flusher *flusher, const struct rewrite *rewrite, struct job *job,
                    struct error *err);
