/* Fails the first file call, then the second, and so on, and checks the store each time. */
#include "query/engine.h"
#include "storage/base/clock.h"
#include "tests/unit.h"

#include <errno.h>

static int calls_until_failure; /* 0 for never */

static bool fails(void) { return calls_until_failure && --calls_until_failure == 0; }

static int failing_open(struct fs *fs, const char *path, enum fs_mode mode, int *handle) {
    return fails() ? EIO : fs_system()->open(fs, path, mode, handle);
}

static int failing_write(struct fs *fs, int handle, uint64_t offset, struct text bytes) {
    const bool failed = fails();
    if (failed) bytes.size /= 2;
    const int result = fs_system()->write(fs, handle, offset, bytes);
    return failed ? ENOSPC : result;
}

static int failing_sync(__attribute__((unused)) struct fs *fs, __attribute__((unused)) int handle) {
    return fails() ? EIO : 0;
}
static int failing_sync_directory(struct fs *fs, __attribute__((unused)) const char *path) {
    return failing_sync(fs, 0);
}
static int failing_map(struct fs *fs, const char *path, struct text *bytes) {
    return fails() ? EIO : fs_system()->map(fs, path, bytes);
}
static int failing_rename(struct fs *fs, const char *from, const char *to) {
    return fails() ? EIO : fs_system()->rename(fs, from, to);
}
static int failing_remove(struct fs *fs, const char *path) {
    return fails() ? EIO : fs_system()->remove(fs, path);
}

static struct fs *failing_fs(void) {
    static struct fs fs;
    fs = *fs_system();
    fs.open = failing_open;
    fs.write = failing_write;
    fs.sync = failing_sync;
    fs.sync_directory = failing_sync_directory;
    fs.map = failing_map;
    fs.rename = failing_rename;
    fs.remove = failing_remove;
    return &fs;
}

enum { START = 1791972000, MINUTES = 100, ROUNDS = 5 };

/* Round r raises ads 1 to r, in every minute, to r. */
static bool write_round(struct store *store, unsigned round) {
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    must(interner_add(&batch.values[0], TEXT("US"), &(uint32_t){0}, &err));
    must(interner_add(&batch.values[1], TEXT(""), &(uint32_t){0}, &err));
    for (unsigned ad = 1; ad <= round; ad++) {
        for (int minute = 0; minute < MINUTES; minute++) {
            const struct total total = {.ids = {.ids = {[ID_AD] = id_of_number(ad)}},
                                        .start = START + 60 * minute,

                                        .measures = {round}};
            must(batch_add(&batch, &total, &err));
        }
    }
    const bool written = store_write(store, &batch, &err);
    batch_free(&batch);
    return written;
}

static void expect_round(struct store *store, unsigned round) {
    static const char *const questions[] = {"from=2026-10-14&to=2026-10-14&granularity=minute",
                                            "from=2026-10-14&to=2026-10-14"};
    const int paused = calls_until_failure;
    calls_until_failure = 0;
    struct snapshot *snapshot = store_snapshot(store);
    struct engine engine;
    must(engine_start(&engine, store, (struct query_limits){1500, 1500, 60000}, &err));
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        struct query query;
        struct result result = {0};
        must(query_parse(&query, QUERY_CLICKS, text_of(questions[i]),
                         &(struct vocabulary){.schema = store_schema(store)}, START, &err));
        must(session_answer(&(struct session){&engine, snapshot, clock_steady_ms(), false}, &query,
                            &result, &err));
        assert_int_equal(result.totals[MEASURE_VALID], MINUTES * round * round);
        result_free(&result);
        query_free(&query);
    }
    engine_stop(&engine);
    snapshot_release(snapshot);
    calls_until_failure = paused;
}

static struct store *open_store(const struct path *directory) {
    struct store *store = NULL;
    store_open(&(struct store_options){.fs = failing_fs(),
                                       .directory = directory->text,
                                       .schema = {.schema = schema_default()}},
               &store, &err);
    return store;
}

/* Returns the last round that was acknowledged. */
static unsigned work_through_failure(const struct path *directory) {
    unsigned stored = 0;
    struct store *store = NULL;
    for (unsigned round = 1; round <= ROUNDS; round++) {
        if (!store) store = open_store(directory);
        if (!store) continue;
        if (write_round(store, round)) stored = round;
        if (round % 2 == 0) store_compact(store, &err);
        expect_round(store, stored);
        if (round == 3) {
            store_close(store);
            store = NULL;
        }
    }
    store_close(store);
    return stored;
}

TEST(a_failed_call_loses_nothing_and_doubles_nothing) {
    int failing = 0;
    for (bool reached = true; reached;) {
        const struct path directory = scratch_directory();
        calls_until_failure = ++failing;
        const unsigned stored = work_through_failure(&directory);
        reached = calls_until_failure == 0;
        calls_until_failure = 0;
        struct store *store = open_store(&directory);
        must(store != NULL);
        expect_round(store, stored);
        must(write_round(store, ROUNDS) && store_compact(store, &err));
        expect_round(store, ROUNDS);
        store_close(store);
        remove_tree(directory.text);
    }
    assert_true(failing > 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_call_loses_nothing_and_doubles_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
