/* Stores a batch of profiles. It takes the same road as a batch of totals: ids are admitted in the
 * writer's turn, what has changed goes to the log, and a new snapshot is published. A flush later
 * moves the profiles to the catalog's file. The batch's `raised` counts those that changed. */
#pragma once

#include "storage/durable/versions.h"
#include "storage/durable/wal.h"

/* For the thread with the writer's turn. On failure all or none of the rows are stored. */
bool profile_write(struct versions *versions, struct wal *wal, struct batch *batch,
                   struct error *err);
/* Rejects and counts the same rows, but changes nothing, and so needs no turn. */
bool profile_write_on_trial(const struct catalog *catalog, const struct snapshot *snapshot,
                            struct batch *batch, struct error *err);
