/* The first step of a write: a batch's ids become ordinals, and each ad gets its owner. Rows that
 * can't be stored are rejected and dropped. The caller has the writer's turn. The catalog gains the
 * new ids even on failure. */
#pragma once

#include "storage/base/threads/pool.h"
#include "storage/catalog/catalog.h"
#include "storage/model/batch.h"
#include "storage/snapshot/run.h"
#include "storage/snapshot/snapshot.h"

/* An ad's first row fixes its owner. A row below the floor has expired, and one behind a
 * correction's replay cutoff is dropped without a word. */
bool admit_stream_rows(struct catalog *catalog, const struct snapshot *snapshot,
                       struct batch *batch, struct pool *helpers, struct error *err);
/* Rejects the same rows, but changes nothing, and so needs no turn. */
bool admit_on_trial(const struct catalog *catalog, const struct snapshot *snapshot,
                    struct batch *batch, struct error *err);
/* Admits row `i` of a batch of profiles, or rejects it and leaves `key` as {0}. An ad's profile
 * fixes its owner as a first row would. `stored` is `catalog`, unless this is a trial. */
bool admit_profile(struct catalog *catalog, const struct catalog *stored, struct batch *batch,
                   size_t i, struct ad_key *key, struct error *err);
/* A scratch catalog for a trial, with the owners of the batch's ads. The caller frees it even after
 * a failure. */
bool admit_start_trial(const struct catalog *stored, const struct batch *batch,
                       struct catalog **scratch, struct error *err);
/* An ad's first row in a run fixes its owner there; what it leaves out is the stream's. A
 * correction can't name another owner than the stream's. Neither changes the stream's owners. */
bool admit_run_rows(struct catalog *catalog, const struct run *run, struct batch *batch,
                    struct error *err);
