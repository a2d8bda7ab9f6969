/* Puts the totals of a rollup on several nodes as one final run, for `clickroll recount` and
 * `import`. The steps are open, stage, fill and commit; a node that has committed the run already
 * is passed over, so a command that failed can just be run again. */
#pragma once

#include "storage/snapshot/run_spec.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/client/click_job.h"
#include "tools/clickroll/client/recount/replica.h"

/* Starts as {0}, and must not move. */
struct replica_set {
    struct replica nodes[MOST_NODES];
    size_t count;
    char run[LONGEST_RUN_ID + 1]; /* the id, which the caller sets before staging */
    struct buffer lines;          /* not sent yet */
};

/* Settles `config` with each node (node_config.h), and warns of one whose topic hasn't been read up
 * to the instant `needed`. The caller calls replica_set_close even after a failure. */
bool replica_set_open(struct replica_set *set, const char *const *servers, size_t count,
                      struct config *config, int64_t needed, struct error *err);
void replica_set_close(struct replica_set *set);

bool replica_set_stage(struct replica_set *set, const struct run_plan *plan, struct error *err);
bool replica_set_fill(struct replica_set *set, struct click_job *job, struct error *err);
/* Says on standard error what each node has left out. */
void replica_set_report_erased(const struct replica_set *set);
/* As replica_commit, and prints a line for each node. Fails with ERR_MISMATCH if they then have
 * different rows. */
bool replica_set_commit(struct replica_set *set, const uint64_t *totals, bool force,
                        struct error *err);
/* Drops the run wherever it is staged, and warns where that fails. */
void replica_set_drop(struct replica_set *set);
