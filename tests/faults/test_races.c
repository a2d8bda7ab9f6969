/* Runs long jobs side by side on a simulated disk, and lets the seed choose whose step comes next:
 * a fold races a correction, a flush races an erasure, and so on, with writes in between. After
 * every step the store must equal the model, and so must what a power cut leaves. RACES in the
 * environment says how many stores to try. */
#include "tests/faults/disk.h"
#include "tests/faults/turns.h"
#include "tests/faults/world.h"
#include "tests/unit.h"

#define DATA "/store/data"
enum { REVISER, COMPACTOR, SECOND_COMPACTOR, FLUSHER, ACTORS };
enum { STEPS = 150, LAST_STEP = 20 * STEPS };

struct race {
    uint64_t seed;
    struct disk *disk;
    struct store *store;
    struct model model; /* a job changes it when it returns, which is in its commit's step */
    bool is_ending, is_cancelled;
    bool is_revising;
    const struct step *erasure; /* under way; the model changes when it takes effect */
    struct error fault;         /* the first that was found */
};

/* How often files changed, or rows came, while a correction, a move or an erasure was under way. */
static unsigned compactions_beside_revisions, writes_beside_revisions, writes_beside_erasures;

static void note_fault(struct race *race, const struct error *fault) {
    if (race->fault.code == ERR_NONE) race->fault = *fault;
}

static bool take(struct race *race, struct step *step) {
    struct error fault;
    if (world_take(race->store, step, &fault)) return true;
    const bool is_outrun =
        fault.code == ERR_EXPIRED && step->kind == COMMIT && world_is_expired(&race->model, step);
    if (!is_outrun && !(race->is_cancelled && fault.code == ERR_CANCELLED))
        note_fault(race, &fault);
    return false;
}

static struct step plan(struct race *race, unsigned kinds) {
    for (;;) {
        const struct step step = world_plan(&race->model, BACKUPS, &race->seed);
        if (kinds >> step.kind & 1) return step;
    }
}

static void write_rows(struct race *race) {
    struct step step = plan(race, 1U << WRITE | 1U << EDIT_PROFILES);
    writes_beside_revisions += race->is_revising;
    writes_beside_erasures += race->erasure != NULL;
    if (take(race, &step)) race->model = step.after;
}

static void follow_erasure(struct race *race) {
    if (race->erasure && world_has_erased(race->store, race->erasure))
        world_apply_long_step(&race->model, race->erasure);
}

static void check_forgotten(struct race *race) {
    struct error fault;
    if (!world_has_forgotten(race->store, race->disk, DATA, &race->model, &fault))
        note_fault(race, &fault);
}

static void revise(void *context) {
    for (struct race *race = context; !race->is_ending; actor_yield(NULL)) {
        struct step step = plan(race, ~(1U << FLUSH | 1U << COMPACT | 1U << ADD_DIMENSION));
        const bool is_long = world_is_long(&step);
        race->is_revising = step.kind == MOVE || step.kind == ERASE ||
                            (step.kind == COMMIT && step.after.runs[step.subject].is_correction);
        race->erasure = step.kind == ERASE ? &step : NULL;
        const bool is_done = take(race, &step);
        if (step.kind == ERASE) follow_erasure(race);
        race->is_revising = false;
        race->erasure = NULL;
        if (is_done && step.kind == ERASE) check_forgotten(race);
        if (is_done && is_long) world_apply_long_step(&race->model, &step);
        if (is_done && !is_long) race->model = step.after;
    }
}

static void compact(void *context) {
    for (struct race *race = context; !race->is_ending; actor_yield(NULL))
        take(race, &(struct step){.kind = COMPACT});
}

static void flush(void *context) {
    for (struct race *race = context; !race->is_ending; actor_yield(NULL))
        take(race, &(struct step){.kind = FLUSH});
}

static void check(struct race *race) {
    struct error fault;
    if (!world_matches(race->store, &race->model, &fault)) note_fault(race, &fault);
    if (mix_bits(++race->seed) % 4) return;
    struct disk *after = disk_after_power_cut(race->disk, race->seed);
    struct store *store = world_open(disk_fs(after), DATA, (struct world_options){0}, &fault);
    if (!store || !world_matches(store, &race->model, &fault) ||
        !world_has_forgotten(store, after, DATA, &race->model, &fault)) {
        error_prefix(&fault, "after a power cut");
        note_fault(race, &fault);
    }
    store_close(store);
    disk_free(after);
}

static void give_turn(struct race *race, struct actor *actors, unsigned chosen) {
    struct snapshot *before = store_snapshot(race->store);
    actor_give_turn(&actors[chosen]);
    follow_erasure(race);
    struct snapshot *after = store_snapshot(race->store);
    compactions_beside_revisions +=
        race->is_revising && chosen != REVISER && chosen != FLUSHER &&
        before->stream.tiers[TIER_HOUR] != after->stream.tiers[TIER_HOUR];
    race->model.floor = after->floors[TIER_MINUTE];
    const bool has_changed = before != after;
    snapshot_release(before);
    snapshot_release(after);
    if (has_changed) check(race);
}

/* Each race has its own odds, so that some jobs are far slower than others. */
static unsigned choose(struct race *race, uint64_t odds) {
    for (;;) {
        const uint64_t dice = mix_bits(mix_bits(++race->seed));
        const unsigned chosen = (unsigned)(dice % (ACTORS + 1));
        if (dice >> 60 <= (odds >> 4 * chosen & 15)) return chosen;
    }
}

static void run_race(struct race *race) {
    const uint64_t odds = mix_bits(race->seed) | 7 << 4 * REVISER;
    const bool ends_by_cancelling = odds >> 63;
    struct actor actors[ACTORS];
    actor_start(&actors[REVISER], revise, race);
    actor_start(&actors[COMPACTOR], compact, race);
    actor_start(&actors[SECOND_COMPACTOR], compact, race);
    actor_start(&actors[FLUSHER], flush, race);
    for (unsigned step = 0, ended = 0; ended < ACTORS; step++) {
        race->is_ending |= step >= STEPS || race->fault.code != ERR_NONE;
        if (step == LAST_STEP) {
            error_format(&err, ERR_TIMEOUT, "the jobs wait for each other for ever");
            note_fault(race, &err);
        }
        race->is_cancelled = step >= (ends_by_cancelling ? STEPS : LAST_STEP);
        if (race->is_cancelled) store_cancel_jobs(race->store);
        const unsigned chosen = race->is_ending ? step % ACTORS : choose(race, odds);
        if (chosen == ACTORS) {
            write_rows(race);
        } else if (!actors[chosen].has_ended) {
            give_turn(race, actors, chosen);
            ended += actors[chosen].has_ended;
        }
    }
    check(race);
}

TEST(jobs_may_take_their_steps_in_any_order) {
    const char *wanted = getenv("RACES");
    for (uint64_t left = wanted ? strtoull(wanted, NULL, 10) : 60; left > 0; left--) {
        struct race race = {.seed = random_u64(), .disk = disk_create()};
        const struct world_options world = {.hook.yield = actor_yield,
                                            .many_tiny_files = left % 2 * 8};
        race.store = world_open(disk_fs(race.disk), DATA, world, &err);
        must(race.store);
        run_race(&race);
        store_close(race.store);
        disk_free(race.disk);
        if (race.fault.code != ERR_NONE) fail_msg("with %lu to go: %s", left, race.fault.message);
    }
    print_message(
        "beside a revision: %u merges or folds, and %u writes, %u of them in an erasure\n",
        compactions_beside_revisions, writes_beside_revisions, writes_beside_erasures);
    assert_true(compactions_beside_revisions > 20 && writes_beside_revisions > 20 &&
                writes_beside_erasures > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(jobs_may_take_their_steps_in_any_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
