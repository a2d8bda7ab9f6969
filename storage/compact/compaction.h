/* Chooses which segments to merge or fold next, and does it. A merge adds up segments of one
 * partition. A fold adds minute segments into an hour segment, or hours into a day, and marks its
 * inputs as folded.
 *
 * Only segments of like size are merged, so a row is rewritten a number of times that grows with
 * the logarithm of its partition's size. A folded segment is never merged with an unfolded one. */
#pragma once

#include "storage/durable/claims.h"
#include "storage/segment/merge.h"

/* How long the background leaves alone the segments of a merge that has failed. */
enum { SHUN_MS = 10000 };

enum urgency {
    WHEN_CROWDED, /* merge when there are many of a size; never fold */
    WHEN_QUIET,   /* merge two of a size, or fold, once nothing new has come for a while */
    AT_ONCE,      /* merge whatever the sizes, down to one; fold */
};

/* What came of one try at some work. */
enum outcome { FOUND_NOTHING, DID_WORK, MET_CLAIMS };

/* A walk along one tier, for work of one kind. */
struct compaction_search {
    enum tier tier;
    bool folds;
    bool upgrades; /* rewrite segments of format 1, each by itself */
    enum urgency urgency;
    int64_t ended_by; /* partitions that end after this are left alone */
    /* For WHEN_QUIET: */
    int64_t complete_by; /* partitions that end by this are quiet, however new their rows are */
    struct span loading; /* partitions that overlap this are not */

    uint32_t largest_rows; /* if not 0, larger segments are left alone */
    uint32_t from;         /* the first partition to look at; moves to the first that has work */
};

/* Whether one merge can take all of these. */
bool compaction_can_take(struct segment *const *segments, size_t count);

static inline struct compaction_search search_for_merges(enum tier tier, enum urgency urgency,
                                                         int64_t ended_by) {
    return (struct compaction_search){.tier = tier, .urgency = urgency, .ended_by = ended_by};
}

static inline struct compaction_search search_for_folds(enum tier tier, enum urgency urgency,
                                                        int64_t ended_by) {
    return (struct compaction_search){
        .tier = tier, .folds = true, .urgency = urgency, .ended_by = ended_by};
}

static inline struct compaction_search search_for_upgrades(enum tier tier, enum urgency urgency) {
    return (struct compaction_search){
        .tier = tier, .upgrades = true, .urgency = urgency, .ended_by = INT64_MAX};
}

/* Where and for whom the work is done. */
struct compaction {
    struct segment_files *files;
    const struct jobs *jobs; /* cancelling them ends a merge; may be NULL */
    bool in_memory;
    bool gives_way;                   /* to queries; see jobs_give_way */
    struct claimed_segments *claimed; /* NULL if no other job can see the segments */
    bool is_blocked;                  /* set if it has passed over a segment that another job has */
};

/* Merges or folds once in each partition that is due, for a short while, and adds to `edit` what
 * puts the outputs in place. Rows that are scattered over a year make thousands of tiny merges, and
 * this way they share a commit. Segments that a merge fails on are left alone for a while, unless
 * the urgency is AT_ONCE; that urgency also stops where it is blocked. */
bool compact_some(struct compaction *compaction, const struct level *level,
                  struct compaction_search *search, struct levels_edit *edit, struct error *err);
/* Does all that `search` finds, on files that no other job can see. */
bool compact_levels(struct compaction *compaction, struct levels *levels,
                    struct compaction_search search, struct error *err);

/* Sets `rest` to `segment` less its windows in `range`: NULL, or a segment that the caller holds.
 */
bool compaction_cut(const struct compaction *compaction, struct segment *segment, struct span range,
                    struct segment **rest, struct error *err);
