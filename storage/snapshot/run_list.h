/* All the runs of a snapshot, and a timeline of which final run is in force when, so that a query
 * visits only those in its range. Immutable and reference-counted. */
#pragma once

#include "storage/snapshot/run.h"

/* A stretch of time over which one run is in force: the last committed final run that covers it. */
struct run_span {
    struct span span;
    uint64_t run;
};

struct run_list {
    atomic_uint references;
    LIST(struct run *) runs;        /* in order of staging */
    LIST(struct run_span) timeline; /* in order of time; they don't overlap */
    uint64_t last_commit_order;
};

/* From runs in order of staging, each of which it holds. */
bool run_list_create(struct run *const *runs, size_t count, struct run_list **out,
                     struct error *err);
/* Those of the runs that overlap `range`, with the timeline as it stood at that instant. */
bool run_list_at(const struct run_list *list, int64_t instant, struct span range,
                 struct run_list **out, struct error *err);
struct run_list *run_list_hold(struct run_list *list);
/* Accepts NULL. */
void run_list_release(struct run_list *list);

/* Replaces `*list`, whose reference it takes over, with a copy that has `after` in place of
 * `before`. Either may be NULL; a new run goes last. */
bool run_list_replace(struct run_list **list, const struct run *before, struct run *after,
                      struct error *err);

/* These borrow. The first fails with ERR_NOT_FOUND. */
bool run_list_find(const struct run_list *list, struct text id, struct run **out,
                   struct error *err);
struct run *run_list_numbered(const struct run_list *list, uint64_t number);
/* The first span that ends after `instant`; the count if there is none. */
size_t run_list_span_from(const struct run_list *list, int64_t instant);
