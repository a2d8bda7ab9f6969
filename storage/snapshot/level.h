/* An immutable, counted list of segments of one tier, sorted by partition. */
#pragma once

#include "storage/segment/segment.h"

struct shelved {
    struct segment *segment;
    uint32_t partition;
    bool folded; /* its rises are in the next tier too */
};

struct shelf {
    atomic_uint references;
    size_t count;
    uint64_t rows, bytes;
    size_t crowding; /* the most segments that any one partition has */
    struct shelved items[];
};

struct shelf *shelf_empty(void);
struct shelf *shelf_hold(struct shelf *shelf);
/* Accepts NULL. */
void shelf_release(struct shelf *shelf);

/* The first item whose partition is `partition` or later; `count` if there is none. */
size_t shelf_find(const struct shelf *shelf, uint32_t partition);
/* One past the last item of the partition that item `index` is in. */
size_t shelf_partition_end(const struct shelf *shelf, size_t index);
bool shelf_has(const struct shelf *shelf, const struct segment *segment);

/* What to take off a shelf and put on it; to change a flag, do both. It holds its segments. Starts
 * as {0}. */
struct shelf_edit {
    LIST(struct shelved) removed, added;
};

/* Takes over the reference, even on failure. Passes over NULL. */
bool shelf_edit_add(struct shelf_edit *edit, struct segment *segment, bool folded,
                    struct error *err);
bool shelf_edit_remove(struct shelf_edit *edit, struct segment *segment, struct error *err);
/* Adds what turns `from` into `to`. */
bool shelf_edit_between(struct shelf_edit *edit, const struct shelf *from, const struct shelf *to,
                        struct error *err);
void shelf_edit_free(struct shelf_edit *edit);

/* Replaces `*shelf`, whose reference it takes over, with an edited copy. Sorts the edit's lists. */
bool shelf_apply(struct shelf **shelf, struct shelf_edit *edit, struct error *err);
