/* The whole store at one moment. A query holds one snapshot from start to end, and so never waits
 * for a writer. A snapshot never changes, and keeps its segments' files from being removed. */
#pragma once

#include "storage/base/threads/pool.h"
#include "storage/base/time/span_set.h"
#include "storage/catalog/profiles.h"
#include "storage/model/ad_key.h"
#include "storage/model/batch.h"
#include "storage/snapshot/run_list.h"

#define NOT_HELD INT64_MAX
#define HELD_AT_NOTHING INT64_C(1)

struct snapshot {
    atomic_uint references;
    struct level *fresh; /* the stream's newest rises: minute segments in memory, and in the log */
    struct levels stream;
    int64_t floors[TIER_COUNT]; /* before its floor, retention has dropped a tier of the stream */
    int64_t newest_minute;      /* among accepted rows, in seconds; 0 before there is one */
    int64_t watermark;          /* the largest; 0 before there is one */
    int64_t held_at[HOLDERS];   /* asOf goes no further, since that source has a backlog */
    struct run_list *runs;
    struct profiles *profiles;
    struct levels merged_days; /* copies of the runs in force (storage/compact/merged_days.h) */
    struct span_set lost;      /* where a repair has left the stream's figures too low */
    struct span_set day_edges; /* below the minute floor; see day_edges.h */
    struct erased_key
        erasing; /* its id has gone, and queries must pass over the rows that are left */

    struct pool *pool; /* may be NULL; see snapshot_release */
    struct work_item disposal;
};

/* With nothing but `runs`, whose reference it takes over, even on failure. */
bool snapshot_create(struct run_list *runs, struct snapshot **out, struct error *err);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
/* Accepts NULL. The last reference may remove files, so a thread that must not block leaves that to
 * the pool. */
void snapshot_release(struct snapshot *snapshot);

/* One that is known to be damaged doesn't count, since the runs themselves can answer. */
bool snapshot_has_merged_day(const struct snapshot *snapshot, int64_t instant);

/* Looks at a staged run just before its commit, and may refuse it, or note its drift. The run can't
 * change meanwhile. */
struct run_guard {
    bool (*check)(void *context, const struct snapshot *snapshot, const struct run *run,
                  struct drift *drift, struct error *err);
    void *context;
};

/* Supplies the rows of the measures that a run carries over, a batch at a time. Every call has the
 * same snapshot. `fill` is NULL if the run has those rows already, from another node. */
struct run_feed {
    unsigned measures; /* a bit for each */
    bool (*fill)(void *context, struct snapshot *snapshot, const struct run *run,
                 struct batch *batch, bool *is_last, struct error *err);
    void *context;
};

/* What turns one snapshot into the next. Starts as {0}. */
struct change {
    struct level_edit fresh;
    struct levels_edit stream, merged_days;
    int64_t floors[TIER_COUNT], newest_minute, watermark; /* these only ever rise */
    int64_t held_at[HOLDERS];                             /* 0 leaves it as it is */
    struct span_set lost;                                 /* joins the lost ranges */
    struct span mended;                                   /* and then this leaves them */
    struct span_set kept_edges, dropped_edges;
    const struct erased_key *erasing; /* NULL leaves it as it is */
    struct profiles *profiles;        /* held by the change; NULL leaves them as they are */
    /* Set by change_set_run. */
    struct run *run_before, *run_after;
    struct levels_edit run_files;
};

/* One run is added, replaced or dropped; either may be NULL. The change holds both. */
bool change_set_run(struct change *change, struct run *before, struct run *after,
                    struct error *err);
/* Drops those of the snapshot's merged days that the range meets. */
bool change_drop_merged_days(struct change *change, const struct snapshot *snapshot,
                             struct span range, struct error *err);
void change_free(struct change *change);

bool snapshot_apply(const struct snapshot *base, struct change *change, struct snapshot **out,
                    struct error *err);
