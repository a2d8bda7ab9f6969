/* Merges and folds: choosing the next, and doing it.
 *
 * Only segments of like size are merged, so a row is rewritten a number of times that grows with
 * the logarithm of its partition's size. A folded segment is never merged with an unfolded one. */
#pragma once

#include "storage/segment/merge.h"
#include "storage/snapshot/levels.h"

enum urgency {
    WHEN_CROWDED, /* merge when there are many of a size; never fold */
    WHEN_QUIET,   /* merge two of a size, or fold, once nothing new has come for a while */
    AT_ONCE,      /* merge whatever the sizes, down to one; fold */
};

/* A walk along one tier, for work of one kind. */
struct compaction_search {
    enum tier tier;
    bool folds;
    enum urgency urgency;
    int64_t ended_by;      /* partitions that end after this are left alone */
    uint32_t largest_rows; /* if not 0, larger segments are left alone */
    uint32_t from;         /* the first partition to look at; moves to the first that has work */
};

static inline struct compaction_search search_for_merges(enum tier tier, enum urgency urgency,
                                                         int64_t ended_by) {
    return (struct compaction_search){.tier = tier, .urgency = urgency, .ended_by = ended_by};
}

static inline struct compaction_search search_for_folds(enum tier tier, enum urgency urgency,
                                                        int64_t ended_by) {
    return (struct compaction_search){
        .tier = tier, .folds = true, .urgency = urgency, .ended_by = ended_by};
}

struct compaction_options {
    struct segment_files *files;
    bool in_memory;
    const atomic_bool *cancelled; /* may be NULL */
};

/* Does a job in each partition that has one, for a short while, and adds to `edit` what puts their
 * outputs in place. Rows that are scattered over a year make thousands of tiny jobs, and this way
 * they share a commit. Segments that a job fails on are left alone for a while, unless the urge is
 * AT_ONCE. */
bool compact_some(const struct level *level, struct compaction_search *search,
                  const struct compaction_options *options, struct levels_edit *edit,
                  struct error *err);
/* Adds to `edit` what takes a range of whole windows out of a level of files. What is left of the
 * partitions that it meets goes back unfolded. */
bool cut_range(struct segment_files *files, const struct level *level, enum tier tier,
               struct span range, struct levels_edit *edit, struct error *err);

/* Does all that `search` finds, on a stack of files that no other thread can see. */
bool compact_levels(struct levels *levels, struct compaction_search search,
                    struct segment_files *files, struct error *err);
