/* The whole store at one moment. It never changes, and keeps its segments alive. Every stored rise
 * is in exactly one of them. */
#pragma once

#include "storage/shelf.h"

struct snapshot {
    atomic_uint references;
    struct shelf *fresh; /* minute segments in memory, which the log makes durable */
    struct shelf *tiers[TIER_COUNT];
    int64_t newest_minute; /* among accepted rows, in seconds; 0 before there is one */
};

bool snapshot_create(struct snapshot **out, struct error *err);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
/* Accepts NULL. */
void snapshot_release(struct snapshot *snapshot);

/* How far the stream has counted when the clock shows `now`; 0 if it has sent nothing. */
int64_t snapshot_as_of(const struct snapshot *snapshot, int64_t now);

/* What turns one snapshot into the next. It holds its segments. Starts as {0}. */
struct change {
    struct shelf_edit fresh, tiers[TIER_COUNT];
    struct segment_list held;
    int64_t newest_minute;
};

/* The segment goes on the shelf that it belongs to. Takes over the reference; passes over NULL. */
bool change_add(struct change *change, struct segment *segment, struct error *err);
bool change_remove(struct change *change, struct segment *segment, struct error *err);
bool change_remove_all(struct change *change, const struct segment_list *segments,
                       struct error *err);
void change_free(struct change *change);

bool snapshot_apply(const struct snapshot *base, struct change *change, struct snapshot **out,
                    struct error *err);
