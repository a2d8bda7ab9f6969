/* An immutable, counted list of segments of one tier, sorted by partition. */
#pragma once

#include "storage/segment/segment.h"

struct shelved {
    struct segment *segment;
    uint32_t partition;
};

struct shelf {
    atomic_uint references;
    size_t count;
    uint64_t rows, bytes;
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

/* What to take off a shelf and put on it. The segments are borrowed. Starts as {0}. */
struct shelf_edit {
    LIST(struct shelved) removed, added;
};

/* Replaces `*shelf`, whose reference it takes over, with an edited copy. Sorts the edit's lists. */
bool shelf_apply(struct shelf **shelf, struct shelf_edit *edit, struct error *err);
void shelf_edit_free(struct shelf_edit *edit);
