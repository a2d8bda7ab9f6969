/* Takes random steps on a simulated disk. Before each file call it cuts the power on a copy of the
 * disk, opens that, and holds it against the model: with nothing sent again, the store must be just
 * as it was before the step, or after it. An erasure that has begun must be finished by then, and
 * its id in no file. CRASHES in the environment says how many.
 *
 * It also puts back an older copy of each file in turn. The store must then have the right figures,
 * or refuse to give any, and delete nothing. */
#include "storage/base/checksum.h"
#include "storage/repair/verify.h"
#include "tests/faults/disk.h"
#include "tests/faults/world.h"
#include "tests/unit.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>

#define DATA "/store/data"
enum { STEPS = 28, MOST_SITES = 64 };

struct life {
    uint64_t seed;
    struct world_options world;
    int openings, step;
    int steps;         /* 0 for the usual number */
    bool churns_names; /* so that the catalog's file is often mostly stale */
    bool is_rewriting; /* that file for this reason, in the step in hand */
    enum step_kind kind;
    struct model before, after; /* the step in hand */
    struct model backups[BACKUPS];
    unsigned backups_begun;
    bool backed_up[BACKUPS];

    unsigned cut_percent;     /* of the calls */
    bool restores_files;      /* it puts old copies back */
    bool in_recovery;         /* of a copy */
    struct disk *next_disk;   /* a crash that the life will go on from */
    const char *skipped_sync; /* a site */
    int calls_until_failure;  /* 0 for never */
    bool has_failed;
    struct error fault; /* the first that was found */
};

static uint64_t crashes;
/* How many of them were in each kind of step, and how many left a day's edge without its minutes.
 */
static unsigned crashes_in[STEP_KINDS], crashes_with_edges;
static unsigned crashes_in_rewrites, failures_in_rewrites;

/* The syncs, told apart by their file and by what was last done to it. */
static char sites[MOST_SITES][100];
static unsigned site_count;

static const char *site_of(struct disk_call call) {
    char *site = sites[site_count], *out = site;
    for (const char *c = call.path; *c; c++)
        if (!is_digit(*c)) *out++ = *c;
    sprintf(out, " after %s", call.previous);
    for (unsigned i = 0; i < site_count; i++)
        if (strcmp(sites[i], site) == 0) return sites[i];
    must(++site_count < MOST_SITES);
    return site;
}

static bool chance(struct life *life, unsigned percent) {
    return mix_bits(mix_bits(++life->seed)) % 100 < percent;
}

static void note_fault(struct life *life, const struct error *fault) {
    if (life->fault.code != ERR_NONE) return;
    life->fault = *fault;
    error_prefix(&life->fault, "in step %d, of kind %d", life->step, life->kind);
}

/* The model that the store is like, or NULL. */
static const struct model *match(struct life *life, struct store *store, const struct model *one,
                                 const struct model *other) {
    struct error fault, second;
    if (world_matches(store, one, &fault)) return one;
    if (other && world_matches(store, other, &second)) return other;
    if (other) error_prefix(&fault, "%s; or", second.message);
    note_fault(life, &fault);
    return NULL;
}

static void check_forgotten(struct life *life, struct store *store, const struct disk *disk,
                            const char *directory, const struct model *model) {
    struct error fault;
    if (!world_has_forgotten(store, disk, directory, model, &fault)) note_fault(life, &fault);
}

static bool has_kept_edge(struct store *store) {
    struct snapshot *snapshot = store_snapshot(store);
    const struct level *minutes = snapshot->stream.tiers[TIER_MINUTE];
    const bool found = minutes->count && window_start(TIER_MINUTE, minutes->items[0].partition, 0) <
                                             snapshot->floors[TIER_MINUTE];
    snapshot_release(snapshot);
    return found;
}

struct opening {
    struct fs *fs;
    const char *directory;
    struct world_options world;
    struct error *err;
};

static void *open_here(void *context) {
    const struct opening *opening = context;
    return world_open(opening->fs, opening->directory, opening->world, opening->err);
}

/* This thread may be in the middle of a step, and hold claims. Finishing an erasure takes claims
 * too, and their order is checked by thread. */
static struct store *open_on_new_thread(struct opening opening) {
    pthread_t thread;
    void *store = NULL;
    must(pthread_create(&thread, NULL, open_here, &opening) == 0 &&
         pthread_join(thread, &store) == 0);
    return store;
}

/* A config that doesn't name the dimensions shows those that were stored. One that does must be
 * able to finish adding them. */
static const struct model *open_and_match(struct life *life, struct disk *disk,
                                          const char *directory, const struct model *one,
                                          const struct model *other) {
    struct error fault;
    struct world_options world = life->world;
    if (!other || chance(life, 50)) world.os_since = 0;
    struct opening opening = {disk_fs(disk), directory, world, &fault};
    struct store *store = life->kind == ERASE ? open_on_new_thread(opening) : open_here(&opening);
    if (!store) note_fault(life, &fault);
    const struct model *found = store ? match(life, store, one, other) : NULL;
    if (found) check_forgotten(life, store, disk, directory, found);
    crashes_with_edges += found && has_kept_edge(store);
    store_close(store);
    return found;
}

static void note_damage(void *life, const char *label, const char *message) {
    if (strcmp(label, "note") == 0) return;
    error_format(&err, ERR_CORRUPT, "%s: %s", label, message);
    note_fault(life, &err);
}

static void verify(struct life *life, struct disk *disk, const char *directory) {
    if (life->fault.code == ERR_NONE &&
        !verify_directory(
            &(struct verify_options){disk_fs(disk), directory, false, note_damage, life},
            &(struct verdict){0}, &err))
        note_fault(life, &err);
}

static void ignore_name(void *context, const char *name) { (void)context, (void)name; }

/* One that was begun may be missing, but must not be there in part. */
static void check_backups(struct life *life, struct disk *disk) {
    for (unsigned i = 0; i < life->backups_begun; i++) {
        const struct path path = path_format("/backups/%c", 'a' + i);
        if (life->backed_up[i] || fs_list(disk_fs(disk), path.text, ignore_name, NULL, &err)) {
            if (chance(life, 20)) verify(life, disk, path.text);
            open_and_match(life, disk, path.text, &life->backups[i], NULL);
        }
    }
}

static disk_watcher watch_call;

static void check_power_cut(struct life *life, const struct disk *disk, const struct model *one,
                            const struct model *other) {
    struct disk *after = disk_after_power_cut(disk, ++life->seed);
    const bool cuts_recovery = !life->in_recovery && chance(life, 10),
               was_in_recovery = life->in_recovery;
    crashes++;
    life->in_recovery = true;
    crashes_in[life->kind] += other != NULL;
    crashes_in_rewrites += life->is_rewriting;
    if (life->step && chance(life, 10)) verify(life, after, DATA);
    if (cuts_recovery) disk_watch(after, watch_call, life);
    open_and_match(life, after, DATA, one, other);
    disk_watch(after, NULL, NULL);
    if (chance(life, 30)) check_backups(life, after);
    life->in_recovery = was_in_recovery;
    disk_free(after);
}

/* What a restarted process has shown must last, even if it was never acknowledged. */
static void check_kill(struct life *life, const struct disk *disk) {
    struct disk *after = disk_after_kill(disk);
    crashes++;
    life->in_recovery = true;
    disk_watch(after, watch_call, life);
    const struct model *shown = open_and_match(life, after, DATA, &life->after, &life->before);
    if (shown) check_power_cut(life, after, shown, NULL);
    life->in_recovery = false;
    disk_free(after);
}

static void add_segment_print(void *print, const char *path, struct text bytes) {
    if (strstr(path, ".seg")) *(uint64_t *)print += checksum(bytes, 0);
}

/* Of all segments, whether or not they have been set aside. */
static uint64_t segments_print(const struct disk *disk) {
    uint64_t print = 0;
    disk_each_file(disk, DATA, add_segment_print, &print);
    return print;
}

struct restoration {
    struct life *life;
    const struct disk *disk;
};

static unsigned old_copies_refused, old_copies_harmless;

static void put_back(void *context, const char *path, struct text old) {
    const struct restoration *restoration = context;
    struct disk *disk = disk_after_kill(restoration->disk);
    struct model model = restoration->life->before;
    struct error fault;
    if (strstr(path, "rejects"))
        model.rejects = (struct reject_counts){0}; /* they are no figures */
    must(fs_write_file(disk_fs(disk), path, old, &fault));
    const uint64_t before = segments_print(disk);
    struct store *store = world_open(disk_fs(disk), DATA, (struct world_options){0}, &fault);
    if (segments_print(disk) != before) {
        error_format(&fault, ERR_MISMATCH, "an old copy of %s deletes a segment", path);
        note_fault(restoration->life, &fault);
    } else if (store && world_matches(store, &model, &fault)) {
        old_copies_harmless++;
    } else if (fault.code == ERR_CORRUPT) {
        old_copies_refused++;
    } else {
        error_prefix(&fault, "with an old copy of %s", path);
        note_fault(restoration->life, &fault);
    }
    store_close(store);
    disk_free(disk);
}

/* A power cut may leave the control file behind, but not once the store has been closed. */
static void check_old_copies(struct life *life, const struct disk *earlier, const struct disk *disk,
                             bool is_closed) {
    struct disk *now = is_closed ? disk_after_power_cut(disk, ++life->seed) : disk_after_kill(disk);
    disk_each_file(earlier, DATA, put_back, &(struct restoration){life, now});
    disk_free(now);
}

/* These steps are rare and have few calls. */
static unsigned cut_percent_now(const struct life *life) {
    const bool is_brief = life->kind == SYNC || life->kind == CARRY ||
                          life->kind == ADD_DIMENSION || life->is_rewriting;
    return life->cut_percent * (is_brief && !life->in_recovery ? 3 : 1);
}

/* A file is made under a temporary name, with a suffix. */
static bool is_new_catalog(const char *path) {
    return strstr(path, DATA "/catalog-") && strchr(path, '.');
}

static int watch_call(void *context, struct disk *disk, struct disk_call call) {
    struct life *life = context;
    if (!life->in_recovery && life->kind != ERASE && is_new_catalog(call.path))
        life->is_rewriting = true;
    if (!life->in_recovery && life->calls_until_failure && --life->calls_until_failure == 0) {
        life->has_failed = true;
        failures_in_rewrites += life->is_rewriting;
        return strcmp(call.name, "write") == 0 ? ENOSPC : EIO;
    }
    const bool is_newborn =
        life->cut_percent && !life->step && life->openings < 3 && !life->in_recovery;
    const bool only_reads = strcmp(call.name, "map") == 0 || strcmp(call.name, "list") == 0;
    if (!only_reads && life->fault.code == ERR_NONE &&
        chance(life, is_newborn ? 50 : cut_percent_now(life))) {
        check_power_cut(life, disk, &life->before, &life->after);
        if (!life->in_recovery && chance(life, strcmp(call.name, "sync") == 0 ? 60 : 10))
            check_kill(life, disk);
        if (!life->in_recovery && !life->next_disk && chance(life, is_newborn ? 20 : 3))
            life->next_disk =
                chance(life, 50) ? disk_after_kill(disk) : disk_after_power_cut(disk, ++life->seed);
    }
    return strcmp(call.name, "sync") == 0 && call.previous && site_of(call) == life->skipped_sync
               ? DISK_SKIP
               : 0;
}

/* Opens the store, and settles which of the two models it goes on as. */
static struct store *begin(struct life *life, struct disk *disk) {
    struct error fault;
    life->openings++;
    const bool had_failed = life->has_failed;
    disk_watch(disk, watch_call, life);
    struct store *store = world_open(disk_fs(disk), DATA, life->world, &fault);
    if (!store && life->has_failed != had_failed)
        store = world_open(disk_fs(disk), DATA, life->world, &fault);
    if (!store) note_fault(life, &fault);
    disk_watch(disk, NULL, NULL);
    const struct model *found = store ? match(life, store, &life->before, &life->after) : NULL;
    if (!found || life->next_disk) return store;
    check_forgotten(life, store, disk, DATA, found);
    life->before = life->after = *found;
    struct snapshot *snapshot = store_snapshot(store);
    life->before.floor = life->after.floor = snapshot->floors[TIER_MINUTE];
    snapshot_release(snapshot);
    return store;
}

/* An erasure that has failed may have taken effect. A restart finishes it, and so does another try.
 */
static bool erase_again(struct life *life, struct store *store, struct disk *disk,
                        struct step *step) {
    struct error fault;
    match(life, store, &life->before, &life->after);
    check_power_cut(life, disk, &life->before, &life->after);
    if (store_is_halted(store)) return false;
    if (!world_take(store, step, &fault)) note_fault(life, &fault);
    return true;
}

static struct step plan(const struct life *life, uint64_t *seed) {
    static const enum step_kind churn[] = {RENAME_ALL, FLUSH,         RENAME_ALL,
                                           FLUSH,      EDIT_PROFILES, FLUSH};
    enum { OTHER_STEPS = 3 };
    const size_t turn = (size_t)life->step % (COUNT_OF(churn) + OTHER_STEPS);
    return life->churns_names && turn < COUNT_OF(churn)
               ? world_plan_kind(&life->before, churn[turn], seed)
               : world_plan(&life->before, life->backups_begun, seed);
}

/* False if the store must be opened again: after a crash, after a failure that has halted it, or
 * with a new config. */
static bool take_step(struct life *life, struct store *store, struct disk *disk,
                      uint64_t *plan_seed) {
    struct step step = plan(life, plan_seed);
    struct error fault;
    life->step++;
    life->kind = step.kind;
    life->after = step.after;
    life->before.moved_ads = step.after.moved_ads;
    if (step.kind == ADD_DIMENSION) {
        life->world.os_since = step.after.os_since;
        return false;
    }
    if (step.kind == BACK_UP) {
        life->backups[life->backups_begun] = life->before;
        life->backups[life->backups_begun++].rejects = (struct reject_counts){0};
    }
    disk_watch(disk, watch_call, life);
    const bool had_failed = life->has_failed;
    bool done = world_take(store, &step, &fault);
    disk_watch(disk, NULL, NULL);
    life->is_rewriting = false;
    if (!done && life->has_failed == had_failed) note_fault(life, &fault);
    if (life->next_disk) return false;
    if (!done && step.kind == ERASE && !(done = erase_again(life, store, disk, &step)))
        return false;

    life->before.floor = life->after.floor = step.after.floor;
    /* Rejects are logged after the rows, so a write can fail and yet be stored. */
    life->after.rejects.of[step.subject] += done && step.has_reject;
    const bool has_rejects = step.has_reject || step.profiles.barred;
    if (done || (has_rejects && world_matches(store, &life->after, &fault)))
        life->before = life->after;
    if (done && step.kind == BACK_UP) life->backed_up[step.subject] = true;
    match(life, store, &life->before, NULL);
    check_forgotten(life, store, disk, DATA, &life->before);
    if (life->has_failed != had_failed && store_is_halted(store)) return false;
    life->after = life->before;
    check_power_cut(life, disk, &life->before, NULL);
    return true;
}

static void live(struct life *life) {
    uint64_t plan_seed = life->seed;
    struct disk *disk = disk_create(), *earlier = disk_create();
    struct store *store = NULL;
    const int steps = life->steps ? life->steps : STEPS;
    for (int step = 0; step < steps && life->fault.code == ERR_NONE; step++) {
        if (!store) store = begin(life, disk);
        if (life->restores_files && chance(life, 30)) {
            disk_free(earlier);
            earlier = disk_after_kill(disk);
        }
        const bool stepped = store && !life->next_disk && take_step(life, store, disk, &plan_seed);
        if (!stepped || step % 10 == 9) {
            if (stepped) disk_watch(disk, watch_call, life);
            store_close(store);
            disk_watch(disk, NULL, NULL);
            store = NULL;
        }
        if (stepped && life->restores_files) check_old_copies(life, earlier, disk, !store);
        if (!life->next_disk) continue;
        disk_free(disk);
        disk = life->next_disk;
        life->next_disk = NULL;
    }
    store_close(store);
    verify(life, disk, DATA);
    disk_free(earlier);
    disk_free(disk);
}

static uint64_t from_environment(const char *name, uint64_t usual) {
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 10) : usual;
}

TEST(a_crash_at_any_call_loses_nothing_and_leaves_nothing_in_part) {
    for (const uint64_t enough = from_environment("CRASHES", 5000); crashes < enough;) {
        struct life life = {.seed = random_u64(),
                            .world.many_tiny_files = random_below(2) * (1 + random_below(20)),
                            .cut_percent = 1 + random_below(20)};
        live(&life);
        if (life.fault.code != ERR_NONE)
            fail_msg("after %lu crashes: %s", crashes, life.fault.message);
    }
    print_message("%lu crashes; by kind of step:", crashes);
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) print_message(" %u", crashes_in[kind]);
    print_message("; %u with a kept edge\n", crashes_with_edges);
    assert_true(crashes_in[SYNC] && crashes_in[CARRY] && crashes_in[ERASE] &&
                crashes_in[ADD_DIMENSION] && crashes_in[EDIT_PROFILES] && crashes_with_edges);
}

TEST(an_old_copy_of_any_file_gives_the_right_figures_or_a_refusal) {
    for (uint64_t lives = from_environment("RESTORING_LIVES", 6); lives > 0; lives--) {
        struct life life = {.seed = random_u64(),
                            .world.many_tiny_files = lives % 3 ? 0 : 8,
                            .cut_percent = lives % 2,
                            .churns_names = lives % 6 == 0,
                            .restores_files = true};
        live(&life);
        if (life.fault.code != ERR_NONE) fail_msg("%s", life.fault.message);
    }
    print_message("%u old copies were refused, and %u did no harm\n", old_copies_refused,
                  old_copies_harmless);
    assert_true(old_copies_refused > 20 && old_copies_harmless > 20);
}

/* Lives the same life again and again, with a later call failing each time. Returns how many did.
 */
static unsigned fail_each_call(struct life start) {
    for (int call = 1;; call++) {
        struct life life = start;
        life.calls_until_failure = call;
        live(&life);
        if (life.fault.code != ERR_NONE)
            fail_msg("when call %d fails: %s", call, life.fault.message);
        if (!life.has_failed) return (unsigned)call - 1;
    }
}

TEST(any_call_may_fail) {
    unsigned failed = 0;
    for (uint64_t lives = from_environment("FAILING_LIVES", 1); lives > 0; lives--)
        failed += fail_each_call((struct life){.seed = random_u64(), .world.many_tiny_files = 16});
    print_message("%u calls failed in turn\n", failed);
    assert_true(failed > 100);
}

TEST(a_stale_catalog_is_rewritten_safely_whatever_crashes_or_fails) {
    crashes_in_rewrites = failures_in_rewrites = 0;
    for (uint64_t lives = from_environment("CHURNING_LIVES", 6); lives > 0; lives--) {
        struct life life = {.seed = random_u64(), .churns_names = true, .cut_percent = 8};
        live(&life);
        if (life.fault.code != ERR_NONE) fail_msg("%s", life.fault.message);
    }
    /* It goes on for long enough to try again a rewrite that has failed. */
    fail_each_call((struct life){.seed = random_u64(), .steps = 12, .churns_names = true});
    print_message("in rewrites of the catalog: %u crashes, and %u failed calls\n",
                  crashes_in_rewrites, failures_in_rewrites);
    assert_true(crashes_in_rewrites > 20 && failures_in_rewrites > 10);
}

/* The correction's rows of the ad go with its old account. To commit it then would take that day
 * from the new one. */
TEST(an_erasure_leaves_no_correction_that_zeroes_another_account) {
    struct step step = {.account = 3, .rows.of[0][0][IN_DE] = 7};
    step.after =
        (struct model){.accounts = {1}, .runs = {{.is_correction = true, .accounts = {1}}}};
    struct disk *disk = disk_create();
    struct store *store = world_open(disk_fs(disk), DATA, (struct world_options){0}, &err);
    must(store != NULL);
    static const enum step_kind kinds[] = {WRITE, STAGE, ADD, MOVE, ERASE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        step.kind = kinds[i];
        if (step.kind == ERASE) step.account = 1;
        must(world_take(store, &step, &err));
    }
    store_close(store);
    store = world_open(disk_fs(disk), DATA, (struct world_options){0}, &err);
    must(store != NULL);
    step.kind = COMMIT;
    assert_false(world_take(store, &step, &err));
    assert_int_equal(err.code, ERR_CONFLICT);
    store_close(store);
    disk_free(disk);
}

/* Syncs of shared code. Here, what they save isn't needed, or a later one saves it. */
static bool is_spare(const char *site) {
    static const char *const spare[] = {
        "/store/data after remove",
        "/store/data/catalog after truncate",
        "/store/data/catalog- after truncate",
        "/store/data/rejects after truncate",
        "/backups after mkdir",
        "/backups/_unfinished after mkdir",
        "/store/data after open",
        "/store/data after mkdir",
        "/store/data/segments after a kill",
        "/store/data/segments after rename", /* a file that comes back is set aside again */
        "/store/data/control after truncate",
    };
    for (size_t i = 0; i < COUNT_OF(spare); i++)
        if (strcmp(site, spare[i]) == 0) return true;
    return strstr(site, DAMAGED_DIRECTORY) != NULL;
}

static bool finds_fault(uint64_t seed, const char *skipped_sync) {
    struct life life = {.seed = mix_bits(seed), .cut_percent = 3, .skipped_sync = skipped_sync};
    life.restores_files = skipped_sync && strstr(skipped_sync, "control");
    live(&life);
    err = life.fault;
    return life.fault.code != ERR_NONE;
}

/* The seeds are fixed, since some faults need a rare order of events. */
TEST(leaving_out_any_one_sync_is_caught) {
    enum { SOUND_LIVES = 25, MOST_LIVES = 200 };
#ifdef __SANITIZE_ADDRESS__
    skip(); /* it tests the simulator, and would take minutes */
#endif
    unsigned needed = 0, needless = 0;
    site_count = 0;
    for (uint64_t seed = 0; seed < SOUND_LIVES; seed++) must(!finds_fault(seed, NULL));
    for (unsigned i = 0, count = site_count; i < count; i++) {
        if (is_spare(sites[i])) continue;
        uint64_t seed = 0;
        while (seed < MOST_LIVES && !finds_fault(seed, sites[i])) seed++;
        if (seed == MOST_LIVES) print_error("nothing is lost without the sync of %s\n", sites[i]);
        needless += seed == MOST_LIVES;
        must(seed < SOUND_LIVES || !finds_fault(seed, NULL));
        needed++;
    }
    print_message("%u syncs are needed\n", needed);
    assert_true(needed >= 20 && !needless);
}

int main(int count, char **args) {
    /* Thousands of stores come and go, and giving their memory back would be a third of the time.
     */
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    if (count > 1) cmocka_set_test_filter(args[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_at_any_call_loses_nothing_and_leaves_nothing_in_part),
        cmocka_unit_test(an_old_copy_of_any_file_gives_the_right_figures_or_a_refusal),
        cmocka_unit_test(any_call_may_fail),
        cmocka_unit_test(a_stale_catalog_is_rewritten_safely_whatever_crashes_or_fails),
        cmocka_unit_test(an_erasure_leaves_no_correction_that_zeroes_another_account),
        cmocka_unit_test(leaving_out_any_one_sync_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
