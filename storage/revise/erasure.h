/* Erases an account or an ad: its rows in the stream and in every run, its rejects, and its id.
 *
 * One commit decides it. That commit puts a pseudonym in place of the id (id.h), so later rows are
 * rejected, and it marks the snapshot, so queries pass over the rows that are left. Those are then
 * removed file by file, and the mark goes last. If the mark is still there at the next start, the
 * rest is done then.
 *
 * Safe from any thread. */
#pragma once

#include "storage/revise/runs.h"

/* Unless `force`, it fails with ERR_CONFLICT if a committed final run has rows of the subject, or
 * if a log that was set aside would be deleted. */
bool erasure_run(struct runs *runs, struct subject subject, bool force, struct error *err);
/* Finishes an erasure that was cut short, if there is one. */
bool erasure_resume(struct runs *runs, struct error *err);
