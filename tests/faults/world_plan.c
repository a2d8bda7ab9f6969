/* Chooses a step, and works out what the model is like after it. */
#include "tests/faults/world_cells.h"

static void raise_totals(struct totals *totals, const struct totals *rows) {
    for (size_t i = 0; i < CELLS; i++)
        ((uint32_t *)totals)[i] = max_u32(((uint32_t *)totals)[i], ((const uint32_t *)rows)[i]);
}

static unsigned choose_open_ad(const struct model *model, uint64_t *seed) {
    for (;;) {
        const unsigned ad = below(seed, ADS);
        if (!has_bit(model->barred_ads, ad)) return ad;
    }
}

/* Returns a bit for each ad that it gave a row. */
static unsigned plan_rows(struct step *step, unsigned first, unsigned end, bool is_final,
                          uint64_t *seed) {
    struct model *after = &step->after;
    unsigned ads = 0;
    for (unsigned count = 1 + below(seed, 6); count > 0; count--) {
        const unsigned ad = choose_open_ad(after, seed), time = first + below(seed, end - first);
        const bool may_have_os = after->os_since && (is_final || start_of(time) >= after->os_since);
        enum figure figure = below(seed, FIGURES);
        if (figure == IN_US_WITH_OS && !may_have_os) figure = IN_DE;
        step->rows.of[ad][time][figure] = 1 + below(seed, 1000);
        if (!is_final) after->newest_minute = max_i64(after->newest_minute, start_of(time));
        ads |= 1U << ad;
    }
    return ads;
}

static void plan_write(struct step *step, uint64_t *seed) {
    struct model *after = &step->after;
    unsigned first = 0;
    while (start_of(first) < after->floor) first++;
    const unsigned ads =
        plan_rows(step, first, first + 1 + below(seed, TIMES - first), false, seed);
    for (unsigned ad = 0; ad < ADS; ad++)
        if (has_bit(ads, ad)) after->accounts[ad] = owner_of(after, ad);
    raise_totals(&after->stream, &step->rows);
    step->has_reject = below(seed, 3) == 0;
    step->subject = below(seed, ADS);
    after->offsets += !step->has_reject;
}

static void plan_correction(struct model *after, struct run_model *run) {
    for (unsigned ad = 0; ad < ADS; ad++) {
        if (!after->accounts[ad]) after->accounts[ad] = run->accounts[ad];
        memcpy(after->stream.of[ad][run->day * TIMES_A_DAY],
               run->rows.of[ad][run->day * TIMES_A_DAY], TIMES_A_DAY * sizeof run->rows.of[0][0]);
    }
}

static bool takes_rows(const struct step *erase, unsigned ad, unsigned account) {
    return erase->account ? account == erase->account : ad == erase->subject;
}

static void erase_from_model(struct model *model, const struct step *step) {
    profiles_plan_erasure(model, step);
    if (step->account) model->erased_accounts |= (uint8_t)(1U << step->account);
    for (unsigned ad = 0; ad < ADS; ad++) {
        for (struct run_model *run = model->runs; run < model->runs + RUNS; run++) {
            if (!takes_rows(step, ad, run->accounts[ad])) continue;
            memset(run->rows.of[ad], 0, sizeof run->rows.of[ad]);
            run->is_spoiled |=
                run->is_correction && step->account && owner_of(model, ad) != step->account;
            run->accounts[ad] = 0;
        }
        if (takes_rows(step, ad, first_owner(ad))) model->rejects.of[ad] = 0;
        if (!takes_rows(step, ad, owner_of(model, ad))) continue;
        memset(model->stream.of[ad], 0, sizeof model->stream.of[ad]);
        model->rejects.of[ad] = 0;
        model->barred_ads |= (uint8_t)(1U << ad);
        if (!step->account || (model->accounts[ad] && !has_bit(model->moved_ads, ad)))
            model->gone_ads |= (uint8_t)(1U << ad);
        if (!step->account) model->erased_ads |= (uint8_t)(1U << ad);
    }
}

bool world_is_long(const struct step *step) {
    return step->kind == COMMIT || step->kind == SYNC || step->kind == CARRY ||
           step->kind == MOVE || step->kind == ERASE;
}

void world_apply_long_step(struct model *model, const struct step *step) {
    if (step->kind == MOVE) {
        model->accounts[step->subject] = (uint8_t)step->account;
        model->moved_ads |= (uint8_t)(1U << step->subject);
    } else if (step->kind == ERASE) {
        erase_from_model(model, step);
    } else {
        struct run_model *run = &model->runs[step->subject];
        *run = step->after.runs[step->subject];
        model->commits = step->after.commits;
        if (run->is_correction) plan_correction(model, run);
    }
}

bool world_is_expired(const struct model *model, const struct step *step) {
    const struct run_model *run = &model->runs[step->subject];
    return run->is_correction && FIRST_DAY + run->day * DAY_SECONDS < model->floor;
}

static bool can_withdraw(const struct model *model, const struct run_model *run) {
    unsigned finals = 0;
    for (const struct run_model *other = model->runs; other < model->runs + RUNS; other++)
        finals += other->exists && !other->is_correction && other->state == RUN_COMMITTED &&
                  other->day == run->day;
    return run->exists && run->state == RUN_COMMITTED && !run->is_correction && finals == 1;
}

/* The last final run to be committed for the day, or NULL. */
const struct run_model *world_run_in_force(const struct model *model, unsigned day) {
    const struct run_model *last = NULL;
    for (const struct run_model *run = model->runs; run < model->runs + RUNS; run++)
        if (run->exists && !run->is_correction && run->state == RUN_COMMITTED && run->day == day &&
            (!last || run->commit_order > last->commit_order))
            last = run;
    return last;
}

static bool plan_add(struct step *step, struct run_model *run, uint64_t *seed) {
    const unsigned ads = plan_rows(step, run->day * TIMES_A_DAY, (run->day + 1U) * TIMES_A_DAY,
                                   !run->is_correction, seed);
    raise_totals(&run->rows, &step->rows);
    for (unsigned ad = 0; ad < ADS; ad++) {
        if (!has_bit(ads, ad)) continue;
        const uint8_t owner = owner_of(&step->after, ad);
        if (!run->accounts[ad]) run->accounts[ad] = owner;
        if (run->is_correction && owner != run->accounts[ad]) return false;
    }
    return true;
}

/* Figures whose minutes are gone would be carried to a time that the model doesn't have. */
static bool plan_carry(const struct model *model, struct run_model *run) {
    const struct run_model *under = world_run_in_force(model, run->day);
    if (run->is_correction || run->has_carried ||
        (!under && FIRST_DAY + run->day * DAY_SECONDS < model->floor))
        return false;
    run->has_carried = true;
    for (unsigned ad = 0; ad < ADS; ad++) {
        for (unsigned time = run->day * TIMES_A_DAY; time < (run->day + 1U) * TIMES_A_DAY; time++) {
            const uint32_t best =
                (under ? &under->rows : &model->stream)->of[ad][time][IMPRESSIONS];
            uint32_t *own = &run->rows.of[ad][time][IMPRESSIONS];
            *own = max_u32(*own, best);
            if (best && !run->accounts[ad])
                run->accounts[ad] = (under ? under->accounts : model->accounts)[ad];
        }
    }
    return true;
}

static bool plan_commit(struct step *step, struct run_model *run) {
    struct model *after = &step->after;
    for (unsigned ad = 0; ad < ADS; ad++)
        if (run->is_correction && run->accounts[ad] && has_bit(after->barred_ads, ad)) return false;
    if (run->is_spoiled || world_is_expired(after, step)) return false;
    run->state = RUN_COMMITTED;
    run->commit_order = ++after->commits;
    if (run->is_correction)
        plan_correction(after, run);
    else
        run->digest = world_digest_elsewhere(step);
    return true;
}

/* A staged run is committed, or withdrawn at once; a committed one is withdrawn. */
static bool plan_sync(struct step *step, struct run_model *run, uint64_t *seed) {
    if (!run->exists || run->is_correction) return false;
    if (run->state == RUN_STAGED) {
        plan_commit(step, run);
        run->committed_at = SYNCED_AT + run->commit_order;
        if (below(seed, 4)) return true;
    } else if (!can_withdraw(&step->after, run)) {
        return false;
    }
    run->state = RUN_WITHDRAWN;
    run->withdrawn_at = SYNCED_AT + DAY_SECONDS;
    return true;
}

/* False if the step can't be taken now. */
static bool plan_run_step(struct step *step, uint64_t *seed) {
    struct model *after = &step->after;
    struct run_model *run = &after->runs[step->subject = below(seed, RUNS)];
    if (step->kind == STAGE) {
        if (run->exists) return false;
        *run = (struct run_model){
            .exists = true, .is_correction = below(seed, 2), .day = (uint8_t)below(seed, DAYS)};
    } else if (step->kind == WITHDRAW) {
        if (!can_withdraw(after, run)) return false;
        run->state = RUN_WITHDRAWN;
    } else if (step->kind == SYNC) {
        return plan_sync(step, run, seed);
    } else if (!run->exists || run->state != RUN_STAGED) {
        return false;
    } else if (step->kind == DROP) {
        *run = (struct run_model){0};
    } else if (step->kind == ADD) {
        return plan_add(step, run, seed);
    } else {
        return step->kind == CARRY ? plan_carry(after, run) : plan_commit(step, run);
    }
    return true;
}

static bool plan_move(struct step *step, uint64_t *seed) {
    step->subject = choose_open_ad(&step->after, seed);
    step->account = 1 + below(seed, ACCOUNTS);
    if (!step->after.accounts[step->subject] || has_bit(step->after.erased_accounts, step->account))
        return false;
    world_apply_long_step(&step->after, step);
    return true;
}

/* The subject may be unknown, or erased already. One ad is always left to write to. */
static bool plan_erasure(struct step *step, uint64_t *seed) {
    struct model *after = &step->after;
    step->subject = below(seed, ADS);
    step->account = below(seed, 2) ? 1 + below(seed, ACCOUNTS) : 0;
    if (!after->newest_minute) return false;
    for (const struct run_model *run = after->runs; run < after->runs + RUNS; run++)
        for (unsigned ad = 0; ad < ADS; ad++)
            step->is_invoiced |= !run->is_correction && run->state == RUN_COMMITTED &&
                                 run->accounts[ad] && takes_rows(step, ad, run->accounts[ad]);
    erase_from_model(after, step);
    return after->barred_ads != (1U << ADS) - 1;
}

/* It is mostly put off if no later row could have a value for it. */
static bool plan_dimension(struct model *after, uint64_t *seed) {
    if (after->os_since || !after->newest_minute) return false;
    after->os_since = round_up(after->newest_minute + 1, HOUR_SECONDS);
    return after->os_since <= start_of(TIMES - 1) || below(seed, 4) == 0;
}

static bool plan_step(struct step *step, unsigned backups, uint64_t *seed) {
    switch (step->kind) {
    case WRITE: plan_write(step, seed); return true;
    case EDIT_PROFILES: profiles_plan_edits(step, seed); return true;
    case RENAME_ALL: profiles_plan_renaming(step, seed); return true;
    case FLUSH:
    case COMPACT: return true;
    case MOVE: return plan_move(step, seed);
    case ERASE: return plan_erasure(step, seed);
    case ADD_DIMENSION: return plan_dimension(&step->after, seed);
    case BACK_UP: return (step->subject = backups) < BACKUPS;
    default: return plan_run_step(step, seed);
    }
}

struct step world_plan(const struct model *model, unsigned backups, uint64_t *seed) {
    static const enum step_kind kinds[] = {
        WRITE,   WRITE,         WRITE,   WRITE,         WRITE,         FLUSH,        COMPACT,
        COMPACT, STAGE,         STAGE,   STAGE,         ADD,           ADD,          ADD,
        ADD,     ADD,           COMMIT,  COMMIT,        COMMIT,        WITHDRAW,     SYNC,
        SYNC,    CARRY,         CARRY,   CARRY,         DROP,          MOVE,         MOVE,
        ERASE,   ADD_DIMENSION, BACK_UP, EDIT_PROFILES, EDIT_PROFILES, EDIT_PROFILES};
    for (;;) {
        struct step step = {.kind = kinds[below(seed, COUNT_OF(kinds))], .after = *model};
        if (plan_step(&step, backups, seed)) return step;
    }
}

struct step world_plan_kind(const struct model *model, enum step_kind kind, uint64_t *seed) {
    struct step step = {.kind = kind, .after = *model};
    if (!plan_step(&step, BACKUPS, seed)) abort();
    return step;
}
