/* A final run of format 1 has no digest. Making one reads all its rows, which would hold up the
 * start, so it is done in the background, or when a digest is first needed. */
#pragma once

#include "storage/durable/claims.h"

/* Gives one run its digest, if one lacks it. A damaged run is passed over. The caller has
 * CLAIM_RUNS. */
bool digest_next_run(struct claims *claims, bool *found, struct error *err);
/* The same for all of them. */
bool digest_all_runs(struct claims *claims, struct error *err);

bool any_run_lacks_digest(struct versions *versions);
