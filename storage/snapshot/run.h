/* A run is a set of totals for a range of time, loaded in parts and then committed at once. A final
 * run stays beside the stream and overrides it in queries; a correction replaces the stream's own
 * rows. A run has its own segments, and no log.
 *
 * It is reference-counted, and never changes once it is in a snapshot; a change makes a copy. */
#pragma once

#include "storage/snapshot/levels.h"

enum run_kind { RUN_FINAL, RUN_CORRECTION, RUN_KINDS };
enum run_state { RUN_STAGED, RUN_COMMITTED, RUN_WITHDRAWN, RUN_STATES };
enum { LONGEST_RUN_ID = 64, LONGEST_RULES = 1024 };

const char *run_kind_name(enum run_kind kind);
const char *run_state_name(enum run_state state);

/* What a run is staged with. */
struct run_spec {
    struct text id;
    enum run_kind kind;
    enum tier grain;
    struct span range;
    struct text rules;  /* `data` is NULL for none */
    struct text cutoff; /* of a correction (replay_cutoff.h), or empty; it makes no spec differ */
};

bool is_run_id(struct text id);
/* Fails with ERR_INVALID unless the id is well spelled and the range lies on whole windows. */
bool run_spec_check(const struct run_spec *spec, struct error *err);
bool run_spec_equal(const struct run_spec *a, const struct run_spec *b);

/* How far a run was from the stream when it was committed: overall, and for the worst of the
 * accounts that have SIZEABLE_CLICKS or more; in valid clicks, and in all. */
enum drift_scope { DRIFT_OVERALL, DRIFT_WORST_ACCOUNT, DRIFT_SCOPES };
enum drift_clicks { DRIFT_VALID, DRIFT_ALL, DRIFT_CLICKS };
enum { SIZEABLE_CLICKS = 1000, BILLION = 1000000000 };

struct drift {
    bool is_known;
    uint32_t billionths[DRIFT_SCOPES][DRIFT_CLICKS];
};

struct run {
    atomic_uint references;
    uint64_t number; /* in order of staging */
    struct run_spec spec;
    enum run_state state;
    uint64_t commit_order;
    int64_t staged_at, committed_at;
    struct drift drift;
    bool had_rejects;
    bool rows_gone; /* to the stream, or to retention: only this record is left */
    uint64_t totals[MOST_MEASURES];
    struct levels levels;
    size_t day_bytes;
    uint8_t *days; /* a bit for each UTC day of its range on which it has a row, be it of zeros */
};

/* Each gives one reference, to a run that has copies of the texts. */
bool run_create(const struct run_spec *spec, uint64_t number, struct run **out, struct error *err);
bool run_copy(const struct run *run, struct run **out, struct error *err);
struct run *run_hold(struct run *run);
/* Accepts NULL. */
void run_release(struct run *run);

/* Fails with ERR_CONFLICT, and a message that gives the run's state and then `why`. */
bool run_conflict(const struct run *run, const char *why, struct error *err);
/* Fails unless the run can still take rows. */
bool run_check_staged(const struct run *run, struct error *err);

/* Leaves just the record. */
void run_drop_rows(struct run *run);

bool run_note_day(struct run *run, int64_t instant, struct error *err);
bool run_has_day(const struct run *run, int64_t instant);

static inline bool run_is_committed_final(const struct run *run) {
    return run->spec.kind == RUN_FINAL && run->state == RUN_COMMITTED;
}

/* Varints: the number, kind, grain, from, to, state, commit order, staging and commit times, flags
 * (1: it had rejects, 2: its rows are gone, 4: it has rules, 8: its drift is known), the 8 totals,
 * and the 4 drifts. Then the id, the rules, the replay cutoff and the days, each after its varint
 * size. The days start at the range's, or at 2000-01-01 if that is later. */
void run_encode(const struct run *run, struct buffer *out);
/* It has no segments yet. */
bool run_decode(struct cursor *in, struct run **out, struct error *err);
