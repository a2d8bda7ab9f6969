/* A run is a set of totals for a range of time, loaded in parts and then committed at once. A final
 * run stays beside the stream and overrides it in queries; a correction replaces the stream's own
 * rows. A run has its own segments, and no log.
 *
 * It is reference-counted, and never changes once it is in a snapshot; a change makes a copy. */
#pragma once

#include "storage/snapshot/levels.h"
#include "storage/snapshot/run_spec.h"

enum run_state { RUN_STAGED, RUN_COMMITTED, RUN_WITHDRAWN, RUN_STATES };

const char *run_state_name(enum run_state state);

/* How far a run was from the stream when it was committed: overall, and for the worst of the
 * accounts that have SIZEABLE_CLICKS or more; in valid clicks, and in all. */
enum drift_scope { DRIFT_OVERALL, DRIFT_WORST_ACCOUNT, DRIFT_SCOPES };
enum drift_clicks { DRIFT_VALID, DRIFT_ALL, DRIFT_CLICKS };
enum { SIZEABLE_CLICKS = 1000, BILLION = 1000000000 };

struct drift {
    bool is_known;
    uint32_t billionths[DRIFT_SCOPES][DRIFT_CLICKS];
};

/* What is the same in each node's copy of a final run. */
struct run_history {
    bool has_digest; /* a run of format 1 lacks it at first */
    uint64_t digest; /* of its rows as they were committed; see run_digest.h */
    int64_t committed_at, withdrawn_at;
    bool withdrawn_by_then; /* format 1 kept no time, so `withdrawn_at` is that of the upgrade */
    /* An erasure has taken rows from it since. A staged correction has this only if another account
     * would miss them, and can then not be committed. */
    bool is_erased;
};

struct run {
    atomic_uint references;
    uint64_t number; /* in order of staging */
    struct run_spec spec;
    enum run_state state;
    uint64_t commit_order;
    int64_t staged_at;
    struct run_history history;
    unsigned carried; /* a bit for each measure that was copied from the figures under it */
    struct drift drift;
    bool had_rejects;
    bool had_collision; /* rows of one part shared a key, and differed in a field that isn't kept */
    bool rows_gone;     /* to the stream, or to retention: only this record is left */
    uint64_t totals[MOST_MEASURES];
    struct levels levels;
    size_t day_bytes;
    uint8_t *days; /* a bit for each day of its range on which it has a row, be it of zeros */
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

/* Whether it was a committed final run at that instant. */
static inline bool run_was_final_at(const struct run *run, int64_t instant) {
    const struct run_history *history = &run->history;
    return run->spec.kind == RUN_FINAL && run->state != RUN_STAGED &&
           history->committed_at <= instant &&
           (run->state == RUN_COMMITTED ||
            (instant < history->withdrawn_at && !history->withdrawn_by_then));
}

/* The segments that hold its rows as they were added. */
static inline struct level *run_rows(const struct run *run) {
    return run->levels.tiers[run_tier(&run->spec)];
}

/* Varints: the number, kind, grain, from, to, state, commit order, staging and commit times, flags,
 * the 8 totals, and the 4 drifts. Then the id, the rules, the replay cutoff and the days, each
 * after its varint size. The days start at the range's, or at 2000-01-01 if that is later. Format 2
 * goes on with varints for the digest, the time of withdrawal and the carried measures; and the
 * zone and its midnights, each after its varint size.
 *
 * The flags are 1: it had rejects, 2: its rows are gone, 4: it has rules, 8: its drift is known,
 * 16: it is in format 2, 32: it has a digest, 64: `withdrawn_by_then`, 128: `is_erased`,
 * 256: it had a collision. */
void run_encode(const struct run *run, struct buffer *out);
/* It has no segments yet. */
bool run_decode(struct cursor *in, struct run **out, struct error *err);
