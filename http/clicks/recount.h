/* The server's own recount: counts a range again from its archive, under the rules as they are now,
 * and commits that as a final run. It does what `clickroll recount` does with files. One call at a
 * time. */
#pragma once

#include "http/clicks/click_parts.h"
#include "ingest/clicks/rollup/reason_counts.h"
#include "query/engine.h"

#define DEFAULT_RECOUNT_TOLERANCE 0.005

/* Whether the server may make the range final by itself. It must never have had a final run, or
 * else the last must be the server's own and still in force. An operator's run that lay over that
 * and was withdrawn again is no obstacle. */
bool recount_may_be_own(const struct snapshot *snapshot, struct span range);

struct recount_request {
    struct span range;
    double tolerance; /* for the drift from the stream, in valid plus invalid clicks */
    bool force;
    const char *rules; /* for the run's record; NULL for the label of the config's */
    bool is_own;       /* nobody asked for it */
};

/* Starts as {0}. */
struct recount_outcome {
    struct run *run; /* NULL if the recount `is_own` and finds no click */
    struct warnings warnings;
    struct reason_counts reasons;
};

/* After ERR_DRIFT the run stays staged, so that its diff can be read. The caller calls
 * recount_outcome_free even after a failure. */
bool recount_archive(struct engine *engine, const struct click_parts *clicks,
                     const struct recount_request *request, struct recount_outcome *outcome,
                     struct error *err);
void recount_outcome_free(struct recount_outcome *outcome);
