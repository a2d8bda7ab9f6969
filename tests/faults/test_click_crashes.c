/* Takes the click log, the counter and the archiver through steps on a simulated disk. Before a
 * file call it kills the process or cuts the power on a copy of the disk, opens that, and holds it
 * against the model (click_world.h). It also fails each call in turn, and damages each file.
 * CLICK_LIVES in the environment says how many random lives there are. */
#include "storage/base/buffer.h"
#include "tests/faults/click_world.h"
#include "tests/unit.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>

#define DATA "/store/data"
#define BACKUP CLICK_BACKUPS "/" CLICK_BACKUP_NAME

struct life {
    const enum click_step *steps;
    size_t step_count;
    uint64_t seed;
    unsigned cut_percent, crash_percent; /* of the calls; the life goes on from a crash */
    bool is_random;
    size_t first_watched_step;
    int calls_until_failure; /* 0 for never */
    int failures_left;       /* in a row from then on */

    size_t step;
    struct disk *disk, *next_disk;
    struct click_node *node;
    struct click_model model, next_model, backed_up;
    enum outcome backup;
    unsigned failures;
    struct error fault; /* the first that was found */
};

static unsigned crashes;

static bool chance(struct life *life, unsigned percent) {
    return mix_bits(mix_bits(++life->seed)) % 100 < percent;
}

static void note_fault(struct life *life, const struct error *fault, const char *when) {
    if (life->fault.code != ERR_NONE) return;
    life->fault = *fault;
    error_prefix(&life->fault, "%s, in step %zu of kind %d", when, life->step,
                 life->steps[life->step]);
}

struct recovery {
    struct disk *disk;
    const char *directory;
    struct click_model *model;
    struct error *err;
};

static void *recover_here(void *context) {
    const struct recovery *r = context;
    struct click_node *node = click_node_open(r->disk, r->directory, r->model, r->err);
    const bool ok = node && click_node_check(node, r->model, r->err);
    click_node_close(node);
    return ok ? context : NULL;
}

/* This thread may be in the middle of a step, and the order of claims is checked by thread. */
static bool recover(struct disk *disk, const char *directory, struct click_model *model,
                    struct error *fault) {
    pthread_t thread;
    void *result = NULL;
    struct recovery recovery = {disk, directory, model, fault};
    must(pthread_create(&thread, NULL, recover_here, &recovery) == 0 &&
         pthread_join(thread, &result) == 0);
    return result != NULL;
}

static void check_disk(struct life *life, struct disk *disk, const char *directory,
                       struct click_model *model, const char *when) {
    struct error fault;
    if (!click_files_verify(disk, directory, false, &fault) ||
        !recover(disk, directory, model, &fault))
        note_fault(life, &fault, when);
    click_world_set_clock(&life->model);
}

static void ignore_name(void *context, const char *name) { (void)context, (void)name; }

/* One that was begun may be missing, but must not be there in part. */
static void check_backup(struct life *life, struct disk *disk) {
    struct click_model model = life->backed_up;
    if (life->backup == DONE || fs_list(disk_fs(disk), BACKUP, ignore_name, NULL, &err))
        check_disk(life, disk, BACKUP, &model, "in the backup");
}

static void check_power_cut(struct life *life, const struct disk *disk, struct click_model model,
                            bool with_backup) {
    struct disk *after = disk_after_power_cut(disk, ++life->seed);
    crashes++;
    check_disk(life, after, DATA, &model, "after a power cut");
    if (with_backup) check_backup(life, after);
    disk_free(after);
}

/* What a restarted process has shown must last, even if it was never acknowledged. */
static void check_kill(struct life *life) {
    struct disk *after = disk_after_kill(life->disk);
    struct click_model model = life->model;
    crashes++;
    check_disk(life, after, DATA, &model, "after a kill");
    if (chance(life, 25)) check_power_cut(life, after, model, false);
    disk_free(after);
}

/* Half of all calls are on segments, which test_crashes.c covers, or sync what is synced already.
 * Only the random lives go into those. */
static bool is_dull(struct disk_call call) {
    return strstr(call.path, "/segments") || (strcmp(call.name, "sync") == 0 && !call.previous);
}

static int watch_call(void *context, struct disk *disk, struct disk_call call) {
    struct life *life = context;
    if (life->step < life->first_watched_step || life->fault.code != ERR_NONE ||
        (!life->is_random && is_dull(call)))
        return 0;
    if (life->calls_until_failure > 1) {
        life->calls_until_failure--;
    } else if (life->calls_until_failure && life->failures_left) {
        life->failures_left--;
        life->failures++;
        return strcmp(call.name, "write") == 0 ? ENOSPC : EIO;
    }
    const bool only_reads = strcmp(call.name, "map") == 0 || strcmp(call.name, "list") == 0;
    if (only_reads || life->next_disk) return 0;
    if (chance(life, life->cut_percent)) {
        check_power_cut(life, disk, life->model, life->backup == IN_DOUBT);
        check_kill(life);
    }
    if (life->backup != IN_DOUBT && chance(life, life->crash_percent)) {
        life->next_model = life->model;
        life->next_disk =
            chance(life, 50) ? disk_after_kill(disk) : disk_after_power_cut(disk, ++life->seed);
    }
    return 0;
}

static void stop(struct life *life) {
    click_node_close(life->node);
    life->node = NULL;
}

static void start(struct life *life) {
    while (!life->node && life->fault.code == ERR_NONE) {
        const unsigned failures = life->failures;
        struct error fault;
        life->node = click_node_open(life->disk, DATA, &life->model, &fault);
        if (!life->node && life->failures == failures) note_fault(life, &fault, "at the start");
    }
}

/* Several failures in a row may stop the store's writes until a restart. The log must go on. */
static bool asks_for_restart(const struct life *life, const struct error *fault) {
    return life->failures > 1 && strstr(fault->message, "restart the server") &&
           !strstr(fault->message, "/clicks/");
}

/* A step may fail only if a call in it did. */
static void take_step(struct life *life, enum click_step step, uint64_t seed) {
    const unsigned failures = life->failures;
    struct error fault;
    if (step == BACK_UP_CLICKS && life->backup != NOT_DONE) return;
    if (step == BACK_UP_CLICKS) {
        life->backup = IN_DOUBT;
        life->backed_up = life->model;
    }
    const bool ok = click_node_take(life->node, step, &life->model, seed, &fault);
    if (!ok && asks_for_restart(life, &fault))
        stop(life);
    else if (!ok && life->failures == failures)
        note_fault(life, &fault, "with no cause");
    if (ok && step == BACK_UP_CLICKS) life->backup = DONE;
    if (life->failures != failures && !life->next_disk)
        check_power_cut(life, life->disk, life->model, step == BACK_UP_CLICKS);
}

static void go_on_from_crash(struct life *life) {
    stop(life);
    disk_free(life->disk);
    life->disk = life->next_disk;
    life->model = life->next_model;
    life->next_disk = NULL;
}

/* Leaves the node open, unless the last step was a restart or a crash. */
static void take_steps(struct life *life) {
    const uint64_t seed = life->seed;
    click_world_seed(seed);
    life->disk = disk_create();
    for (size_t i = 0; i < life->step_count && life->fault.code == ERR_NONE; i++) {
        life->step = i;
        disk_watch(life->disk, watch_call, life);
        start(life);
        if (life->node && !life->next_disk) take_step(life, life->steps[i], mix_bits(seed + i));
        if (life->node && (life->steps[i] == RESTART || click_node_is_halted(life->node)))
            stop(life);
        if (life->next_disk) go_on_from_crash(life);
    }
    disk_watch(life->disk, NULL, NULL);
}

/* The last check is of the process that has lived through it all, unless that has left the store
 * with half an erasure, which only a restart or another erasure finishes. */
static bool live(struct life *life) {
    struct error fault;
    take_steps(life);
    if (life->failures > 1) check_power_cut(life, life->disk, life->model, false);
    for (enum erasure erasure = 0; erasure < ERASURES; erasure++)
        if (life->model.erasures[erasure] == IN_DOUBT) stop(life);
    start(life);
    if (life->node && !click_node_check(life->node, &life->model, &fault) &&
        !asks_for_restart(life, &fault))
        note_fault(life, &fault, "at the end");
    if (life->cut_percent) check_power_cut(life, life->disk, life->model, false);
    stop(life);
    if (life->backup != NOT_DONE) check_backup(life, life->disk);
    disk_free(life->disk);
    err = life->fault;
    return life->fault.code == ERR_NONE;
}

#define STEPS(list) .steps = (list), .step_count = COUNT_OF(list)

static const enum click_step every_kind[] = {
    SAVE,          SAVE_WITH_TRAILER, COUNT,       SAVE,         ROLL,
    SAVE,          ARCHIVE,           COUNT,       RESTART,      SAVE_WITH_TRAILER,
    COUNT,         BACK_UP_CLICKS,    FLUSH_STORE, SAVE,         ERASE_ACCOUNT,
    WAIT_FOR_DAYS, KEEP_UP,           SAVE,        FLUSH_CLICKS, COMPACT_STORE};
static const enum click_step large_saving[] = {SAVE_WITH_TRAILER, SAVE_OWN_FILE, SAVE};

/* Its seed is fixed, so that there is an account to erase. */
TEST(a_crash_at_each_call_loses_no_click_and_doubles_none) {
    struct life life = {STEPS(every_kind), .seed = 1, .cut_percent = 100};
    crashes = 0;
    must(live(&life));
    print_message("%u crashes\n", crashes);
    assert_true(crashes > 300 && life.model.erasures[OF_FIRST_ACCOUNT] == DONE);
}

static unsigned fail_each_call(struct life plan) {
    for (int call = 1;; call++) {
        struct life life = plan;
        life.calls_until_failure = call;
        if (!live(&life)) fail_msg("when call %d fails: %s", call, err.message);
        if (!life.failures) return (unsigned)call - 1;
    }
}

TEST(any_call_may_fail_and_the_process_go_on) {
    const unsigned failed =
        fail_each_call((struct life){STEPS(every_kind), .seed = 1, .failures_left = 1});
    print_message("%u calls failed in turn\n", failed);
    assert_true(failed > 200);
}

/* A record whose sync has failed, and then its removal too, is only in the page cache. The next
 * process finds it there, and must not build on it unless it writes it again. */
TEST(two_calls_in_a_row_may_fail_before_a_restart) {
    static const enum click_step steps[] = {SAVE, SAVE, RESTART, COUNT, RESTART, SAVE};
    const struct life life = {STEPS(steps), .seed = random_u64(), .first_watched_step = 1,
                              .failures_left = 2};
    assert_true(fail_each_call(life) > 20);
}

TEST(a_saving_with_a_file_of_its_own_is_kept_whole_or_not_at_all) {
    struct life life = {
        .steps = large_saving, .step_count = 2, .seed = random_u64(), .first_watched_step = 1};
    struct life failing = life;
    life.cut_percent = 100;
    must(live(&life));
    failing.step_count = COUNT_OF(large_saving);
    failing.failures_left = 1;
    assert_true(fail_each_call(failing) > 10);
}

TEST(a_backup_of_an_empty_log_keeps_the_checkpoints) {
    static const enum click_step steps[] = {SAVE_WITH_TRAILER, FLUSH_CLICKS, BACK_UP_CLICKS};
    must(live(&(struct life){STEPS(steps), .seed = random_u64()}));
}

static enum click_step random_step(void) {
    static const enum click_step common[] = {SAVE, SAVE, SAVE_WITH_TRAILER, COUNT, ROLL, ARCHIVE};
    const enum click_step step =
        random_below(2) ? common[random_below(COUNT_OF(common))] : random_below(CLICK_STEPS);
    const bool is_slow = step == SAVE_OWN_FILE && random_below(20);
    return is_slow || step == SAVE_EVERY_ID ? WAIT_AN_HOUR : step;
}

/* These also crash while they recover, and have several calls fail in a row. */
TEST(random_lives_match_the_model) {
    const char *wanted = getenv("CLICK_LIVES");
    crashes = 0;
    for (uint64_t i = 0; i < (wanted ? strtoull(wanted, NULL, 10) : 40); i++) {
        enum click_step steps[30];
        for (size_t s = 0; s < COUNT_OF(steps); s++) steps[s] = random_step();
        struct life life = {STEPS(steps), .cut_percent = 1, .is_random = true};
        life.seed = random_u64();
        life.crash_percent = random_below(5);
        life.calls_until_failure = (int)random_below(300);
        life.failures_left = (int)random_below(6);
        if (!live(&life)) fail_msg("in life %lu: %s", i, err.message);
    }
    print_message("%u crashes\n", crashes);
}

static unsigned damage_named, damage_harmless;

static bool names(const struct error *fault, const char *path) {
    return fault->code == ERR_CORRUPT && strstr(fault->message, path);
}

/* After a repair of one of its own files, the pipeline must run again. */
static void check_repair(struct disk *disk, struct click_model model, const char *path) {
    if (strstr(path, "/archive/")) return;
    click_files_verify(disk, DATA, true, &err);
    must(click_files_verify(disk, DATA, false, &err));
    struct click_node *node = click_node_open(disk, DATA, &model, &err);
    must(node && click_node_take(node, SAVE, &model, 0, &err) &&
         click_node_take(node, FLUSH_CLICKS, &model, 0, &err));
    click_node_close(node);
}

static void check_damage(const struct life *life, const char *path, struct text bytes) {
    struct disk *disk = disk_after_kill(life->disk);
    struct click_model model = life->model;
    struct error found = {0};
    must(fs_write_file(disk_fs(disk), path, bytes, &err));
    click_files_verify(disk, DATA, false, &found);
    if (recover(disk, DATA, &model, &err)) {
        damage_harmless++;
    } else {
        if (!names(&err, path) || !names(&found, path))
            fail_msg("with %zu bytes of %s: \"%s\" and \"%s\"", bytes.size, path, err.message,
                     found.message);
        damage_named++;
        check_repair(disk, model, path);
    }
    disk_free(disk);
}

static void damage_file(void *life, const char *path, struct text bytes) {
    enum { JOURNAL_HEADER = 48 };
    const size_t cuts[] = {0, JOURNAL_HEADER, random_below(bytes.size), bytes.size - 1};
    for (size_t i = 0; i < COUNT_OF(cuts); i++)
        check_damage(life, path, (struct text){bytes.data, min_u64(cuts[i], bytes.size)});
    struct buffer copy = {0};
    for (unsigned i = 0; i < 8; i++) {
        must(buffer_set(&copy, bytes, &err));
        uint8_t *byte = (uint8_t *)copy.data + random_below(bytes.size);
        *byte ^= (uint8_t)(1 << random_below(8));
        check_damage(life, path, buffer_text(&copy));
    }
    buffer_free(&copy);
}

/* The log is left with files that are counted, half counted, and uncounted. */
TEST(a_damaged_file_is_named_and_never_skipped) {
    static const enum click_step steps[] = {
        SAVE, SAVE, FLUSH_CLICKS,      SAVE,   SAVE, ROLL, COUNT, SAVE, COUNT, SAVE,
        ROLL, SAVE, SAVE_WITH_TRAILER, RESTART};
    struct life life = {STEPS(steps), .seed = random_u64()};
    take_steps(&life);
    must(life.fault.code == ERR_NONE);
    disk_each_file(life.disk, DATA "/clicks", damage_file, &life);
    disk_each_file(life.disk, DATA "/archive", damage_file, &life);
    disk_free(life.disk);
    print_message("%u were named, and %u did no harm\n", damage_named, damage_harmless);
    assert_true(damage_named > 60 && damage_harmless < damage_named / 3);
}

int main(int count, char **args) {
    /* Thousands of stores come and go, and giving their memory back would be slow. */
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    if (count > 1) cmocka_set_test_filter(args[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_at_each_call_loses_no_click_and_doubles_none),
        cmocka_unit_test(any_call_may_fail_and_the_process_go_on),
        cmocka_unit_test(two_calls_in_a_row_may_fail_before_a_restart),
        cmocka_unit_test(a_saving_with_a_file_of_its_own_is_kept_whole_or_not_at_all),
        cmocka_unit_test(a_backup_of_an_empty_log_keeps_the_checkpoints),
        cmocka_unit_test(random_lives_match_the_model),
        cmocka_unit_test(a_damaged_file_is_named_and_never_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
