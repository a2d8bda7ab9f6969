/* How jobs keep out of each other's way. A job claims what it will replace, works without any lock,
 * commits, and then releases its claims. Everything that it hasn't claimed goes on meanwhile.
 *
 * A commit may remove one of the stream's files, or change its `folded` flag, only if the job has
 * claimed that segment; versions_commit asserts it. Named claims are taken in the order of
 * `enum claim`; claim_wait asserts it. docs/internals/architecture.md says who may wait for whom.
 *
 * Safe from any thread. A named claim is released by the thread that took it. */
#pragma once

#include "storage/base/threads/jobs.h"
#include "storage/durable/versions.h"

enum claim {
    CLAIM_RUNS,     /* to change any run */
    CLAIM_REVISION, /* to rewrite the stream's history: a correction, a move or an erasure */
    CLAIM_FLUSH,    /* to merge fresh segments, or to write them to files */
    CLAIMS,
};

/* Set the first two; the rest starts zeroed. */
struct claims {
    struct versions *versions;
    struct jobs *jobs;
    atomic_bool held[CLAIMS];
    atomic_uint waiting[CLAIMS];
};

/* Fails only if the jobs are cancelled. */
bool claim_wait(struct claims *claims, enum claim claim, struct error *err);
/* False if it is held, or another job is waiting for it. */
bool claim_try(struct claims *claims, enum claim claim);
void claim_release(struct claims *claims, enum claim claim);

/* The segments that one job has claimed. Set `claims`; the rest starts zeroed. It must not move. */
struct claimed_segments {
    struct claims *claims;
    struct segment_list list;
};

enum claim_result {
    SEGMENT_CLAIMED,
    SEGMENT_BUSY, /* another job has it */
    SEGMENT_GONE, /* it has been replaced since the caller's snapshot */
};

/* Never waits. `entry` is one of the stream's files, from any snapshot. If it is claimed, its flag
 * is brought up to date. Fails only with ERR_NOMEM. */
bool claim_segment(struct claimed_segments *claimed, struct level_entry *entry,
                   enum claim_result *result, struct error *err);
void claimed_segments_release(struct claimed_segments *claimed);
