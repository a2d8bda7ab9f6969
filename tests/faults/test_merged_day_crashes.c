/* Cuts the power before each file call while a day's final runs are merged, replaced and withdrawn.
 * The day's total must be that of the runs in force, and never that of a stale copy. */
#include "query/engine.h"
#include "storage/base/time/clock.h"
#include "storage/repair/verify.h"
#include "tests/faults/disk.h"
#include "tests/faults/world.h"
#include "tests/unit.h"

#define DATA "/store/data"
enum { DAY = 1728864000, QUARTER_SECONDS = DAY_SECONDS / 4 };

struct trial {
    struct world_options world;
    uint64_t before, after; /* the day's total, around the step in hand */
    unsigned cuts;
};

static uint64_t total_of_day(struct store *store) {
    struct engine engine;
    engine_init(&engine, store, NULL, (struct query_limits){10, 10, 600000});
    struct snapshot *snapshot = store_snapshot(store);
    const struct session session = {
        .engine = &engine, .snapshot = snapshot, .began_ms = clock_steady_ms()};
    const struct query_spec spec = {
        .time = {.range = {DAY, DAY + DAY_SECONDS}, .zone = zone_utc(), .granularity = BY_DAY},
        .source.kind = SOURCE_BEST};
    struct sums sums = {0};
    must(session_answer(&session, &spec, &sums, &err) && sums_add_up(&sums, &err));
    const uint64_t total = sums.totals[MEASURE_VALID];
    sums_free(&sums);
    snapshot_release(snapshot);
    return total;
}

static void fail_on_damage(void *context, const char *label, const char *message) {
    (void)context;
    fail_msg("%s: %s", label, message);
}

static int cut_power(void *context, struct disk *disk, struct disk_call call) {
    (void)call;
    struct trial *trial = context;
    struct disk *after = disk_after_power_cut(disk, random_u64());
    struct store *store = world_open(disk_fs(after), DATA, trial->world, &err);
    must(store != NULL);
    const uint64_t total = total_of_day(store);
    if (total != trial->before) assert_int_equal(total, trial->after);
    store_close(store);
    must(verify_directory(&(struct verify_options){disk_fs(after), DATA, false, fail_on_damage, 0},
                          &(struct verdict){0}, &err));
    disk_free(after);
    trial->cuts++;
    return 0;
}

static void stage(struct store *store, const char *id, unsigned quarter, uint64_t valid) {
    const int64_t from = DAY + quarter * QUARTER_SECONDS;
    const struct run_spec spec = {
        .id = text_of(id), .kind = RUN_FINAL, .range = {from, from + QUARTER_SECONDS}};
    struct total total = {.source.line = 1,
                          .ids.ids = {id_of_number(quarter), {{0}}, id_of_number(7)},
                          .start = from,
                          .measures = {valid}};
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    must(interner_add(&batch.values[0], TEXT("US"), total.codes, &err) &&
         batch_add(&batch, &total, &err) && store_stage_run(store, &spec, &(bool){0}, NULL, &err) &&
         store_add_to_run(store, &spec, &batch, &err));
    batch_free(&batch);
}

static void change(struct trial *trial, struct store *store, const char *id, bool withdraws,
                   uint64_t total) {
    trial->after = total;
    must(withdraws ? store_withdraw_run(store, text_of(id), NULL, &err)
                   : store_commit_run(store, text_of(id), NULL, NULL, &err));
    trial->before = total;
    assert_int_equal(total_of_day(store), total);
}

static void merge(struct store *store) {
    must(store_compact(store, &err));
    struct snapshot *snapshot = store_snapshot(store);
    assert_true(snapshot_has_merged_day(snapshot, DAY));
    snapshot_release(snapshot);
}

TEST(no_crash_leaves_a_stale_copy) {
    for (size_t many_tiny_files = 0; many_tiny_files < 2; many_tiny_files++) {
        struct trial trial = {.world.many_tiny_files = many_tiny_files};
        struct disk *disk = disk_create();
        struct store *store = world_open(disk_fs(disk), DATA, trial.world, &err);
        must(store != NULL);
        static const char *const ids[] = {"a", "b", "c", "d"};
        for (unsigned quarter = 0; quarter < 4; quarter++) {
            stage(store, ids[quarter], quarter, 1U << quarter);
            change(&trial, store, ids[quarter], false, (2U << quarter) - 1);
        }
        stage(store, "b2", 1, 102);

        disk_watch(disk, cut_power, &trial);
        merge(store);
        change(&trial, store, "b2", false, 115);
        merge(store);
        change(&trial, store, "d", true, 107);
        disk_watch(disk, NULL, NULL);
        assert_true(trial.cuts > 10);
        store_close(store);
        disk_free(disk);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_crash_leaves_a_stale_copy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
