/* A data directory, open for reading and writing. Safe from any thread. */
#pragma once

#include "storage/catalog/catalog.h"
#include "storage/model/batch.h"
#include "storage/snapshot/snapshot.h"

struct store;

/* How long each tier of the stream, and final runs, are kept; 0 is for ever. A finer tier must not
 * be kept longer than a coarser one. */
struct retention {
    int64_t tier_seconds[TIER_COUNT], final_seconds;
};

struct store_options {
    struct fs *fs;
    const char *directory; /* made if need be */
    struct schema_wish schema;
    struct retention retention;
    bool goes_by_watermarks; /* for asOf */
    bool only_reads; /* nothing will be written, so nothing is cleared away or upgraded either */
    /* If not NULL, and damage in a log fails the opening, it gets that log's number. */
    uint64_t *damaged_log;
};

/* Locks the directory, and recovers what a crash left. */
bool store_open(const struct store_options *options, struct store **out, struct error *err);
/* Starts flushing, merging, folding and retention in the background. */
bool store_start_background(struct store *store, struct error *err);
/* No call may be under way, and no snapshot held. Accepts NULL. */
void store_close(struct store *store);

const struct schema *store_schema(const struct store *store);
const struct catalog *store_catalog(const struct store *store);
/* The caller releases it. */
struct snapshot *store_snapshot(struct store *store);

/* Keeps the largest total of each key, and returns once that is durable and visible. The batch says
 * what was accepted, raised and rejected. On failure all or none of it is stored; ERR_BUSY means
 * that the background is too far behind. */
bool store_write(struct store *store, struct batch *batch, struct error *err);
/* Rejects the rows that store_write would, but stores and logs nothing. */
bool store_check(struct store *store, struct batch *batch, struct error *err);
struct reject_log *store_rejects(struct store *store);

/* How far the stream has counted in `snapshot`; 0 if not at all. */
int64_t store_as_of(const struct store *store, const struct snapshot *snapshot);
/* How many seconds ago that was, or -1 if it is 0. A row that was dated ahead of the clock counts
 * as of when it arrived, so that it can't hide a stream that has stopped since. */
int64_t store_as_of_age(struct store *store, const struct snapshot *snapshot);
/* How many seconds the time that retention goes by is behind the wall clock. */
int64_t store_retention_lag(struct store *store, const struct snapshot *snapshot);
/* Lets retention go by the wall clock at once, on the operator's word that it is right. */
bool store_accept_clock(struct store *store, struct error *err);
/* For the start of a feed, before any write: the last offsets record that was stored, which may be
 * empty, and the hold that goes with it. */
struct text store_offsets(const struct store *store);
bool store_hold_as_of(struct store *store, int64_t held_at, struct error *err);

/* What has become of the stream's rows since the store was opened. */
struct write_counts {
    _Atomic uint64_t accepted, raised, rejected[REJECT_CODES];
};

const struct write_counts *store_write_counts(const struct store *store);
/* Fails if writes have stopped for good, or the last write or background step has failed. */
bool store_check_health(struct store *store, struct error *err);

/* Takes `range` out of the lost ranges, on the operator's word that its rows are whole again. */
bool store_clear_lost(struct store *store, struct span range, struct error *err);

/* Does now all that the background would. */
bool store_compact(struct store *store, struct error *err);
