/* Merges and folds: choosing the next, and doing it.
 *
 * Only segments of like size are merged, so a row is rewritten a number of times that grows with the
 * logarithm of its partition's size. A folded segment is never merged with an unfolded one. */
#pragma once

#include "storage/segment/merge.h"
#include "storage/stack.h"

enum urge {
    WHEN_CROWDED, /* merge when there are many of a size; never fold */
    WHEN_QUIET,   /* merge two of a size, or fold, once nothing new has come for a while */
    AT_ONCE,      /* merge whatever the sizes, down to one; fold */
};

/* A walk along one tier, for work of one kind. */
struct search {
    enum tier tier;
    bool folds;
    enum urge urge;
    int64_t ended_by; /* partitions that end after this are left alone */
    uint32_t from;    /* the first partition to look at; moves to the one that is chosen */
};

/* Starts as {0}. */
struct tidy_job {
    struct segment_list inputs;
    bool folds;
    bool inputs_folded;
};

/* Leaves `job` with no inputs if there is nothing to do. */
bool tidy_choose(const struct shelf *shelf, struct search *search, struct tidy_job *job, struct error *err);
/* Writes the job's file, and adds to `edit` what puts it in place. */
bool tidy_run(const struct tidy_job *job, struct segment_files *files, const atomic_bool *cancelled,
              struct stack_edit *edit, struct error *err);
/* Does all that `search` finds, on a stack that no other thread can see. */
bool tidy_stack(struct stack *stack, struct search search, struct segment_files *files, struct error *err);

/* The most segments that any one partition has. */
size_t tidy_crowding(const struct shelf *shelf);
