/* A level is the segments of one tier, sorted by partition. It is immutable and reference-counted,
 * so snapshots share the levels that a commit doesn't change. */
#pragma once

#include "storage/segment/segment.h"

struct level_entry {
    struct segment *segment;
    uint32_t partition;
    bool folded; /* its rises are in the next tier too */
};

struct level {
    atomic_uint references;
    size_t count;
    uint64_t rows, bytes;
    size_t crowding; /* the most segments that any one partition has */
    struct level_entry items[];
};

struct level *level_empty(void);
struct level *level_hold(struct level *level);
/* Accepts NULL. */
void level_release(struct level *level);

/* The first item whose partition is `partition` or later; `count` if there is none. */
size_t level_find(const struct level *level, uint32_t partition);
/* One past the last item of the partition that item `index` is in. */
size_t level_partition_end(const struct level *level, size_t index);
/* NULL if the level doesn't have it. */
const struct level_entry *level_entry_of(const struct level *level, const struct segment *segment);

/* What to take off a level and put on it; to change a flag, do both. It holds its segments. Starts
 * as {0}. */
struct level_edit {
    LIST(struct level_entry) removed, added;
};

/* Takes over the reference, even on failure. Passes over NULL. */
bool level_edit_add(struct level_edit *edit, struct segment *segment, bool folded,
                    struct error *err);
bool level_edit_remove(struct level_edit *edit, struct segment *segment, struct error *err);
/* Adds what turns `from` into `to`. */
bool level_edit_between(struct level_edit *edit, const struct level *from, const struct level *to,
                        struct error *err);
void level_edit_free(struct level_edit *edit);

/* Replaces `*level`, whose reference it takes over, with an edited copy. Sorts the edit's lists. */
bool level_apply(struct level **level, struct level_edit *edit, struct error *err);
