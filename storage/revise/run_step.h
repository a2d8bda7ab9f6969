/* One step in a run's life: it takes CLAIM_RUNS, changes a copy of the run, and commits that in one
 * record of the manifest. Private to runs.c and run_rows.c. */
#pragma once

#include "storage/base/threads/jobs.h"
#include "storage/compact/compaction.h"
#include "storage/revise/runs.h"

struct run_step {
    struct runs *runs;
    struct snapshot *snapshot; /* NULL unless it has CLAIM_RUNS */
    struct run *run, *next;    /* as it is, and the copy */
};

/* The caller calls run_step_end even after a failure. */
bool run_step_begin(struct run_step *step, struct runs *runs, struct text id, struct error *err);
/* Returns `ok`. If that is true and `out` isn't NULL, it gets a reference to the copy. */
bool run_step_end(struct run_step *step, bool ok, struct run **out);

/* `point` may be NULL. */
static inline bool run_step_commit(const struct run_step *step, const struct commit_point *point,
                                   struct error *err) {
    return versions_commit_run(step->runs->versions, step->run, step->next, point, err);
}

static inline struct compaction run_compaction(const struct runs *runs) {
    return (struct compaction){.files = runs->versions->files, .jobs = runs->claims->jobs};
}
