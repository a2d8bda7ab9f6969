/* A segment's file when it fails under a reader, when it isn't in memory, and when it is to go. */
#include "storage/base/fs/mapping_guard.h"
#include "storage/base/threads/blocking.h"
#include "storage/base/time/clock.h"
#include "storage/segment/builder.h"
#include "storage/segment/lookup.h"
#include "storage/segment/reader.h"
#include "tests/steady_clock.h"
#include "tests/unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ROWS = 20000 };

static struct path directory;
static struct schema schema;
static struct segment_files *files;
static struct segment *segment;

static const char *paged_out; /* a byte whose page is said not to be in memory */
static int mincore_calls;

/* Replaces the C library's, since a test can't make the kernel evict a page. */
int mincore(void *start, size_t len, unsigned char *vec) {
    mincore_calls++;
    const int result = (int)syscall(SYS_mincore, start, len, vec);
    const size_t offset = (uintptr_t)paged_out - (uintptr_t)start;
    if (offset < len) vec[offset / (size_t)sysconf(_SC_PAGESIZE)] = 0;
    return result;
}

static void on_bus_error(int number, siginfo_t *cause, void *context) {
    (void)number, (void)context;
    if (!mapping_guard_recover(cause->si_addr)) abort();
}

/* cmocka installs its own handler as each test starts. */
static void recover_from_bus_errors(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}

static int make_segment(__attribute__((unused)) void **state) {
    directory = scratch_directory();
    schema = schema_default();
    must(segment_files_open(fs_system(), directory.text, &schema, &files, &err));
    struct rows rows = rows_for(&schema);
    must(rows_reserve(&rows, ROWS, &err));
    for (uint32_t i = 0; i < ROWS; i++, rows.count++) {
        for (unsigned k = 0; k < rows.keys; k++) rows.key[k][i] = k == KEY_AD ? i : 0;
        for (unsigned m = 0; m < rows.measures; m++) rows.measure[m][i] = 1 + i * 7919 % 65521;
    }
    struct text value = TEXT("x");
    const struct text_list values[] = {{.items = &value, .count = 1},
                                       {.items = &value, .count = 1}};
    struct builder *builder;
    must(builder_start(&(struct build_options){.files = files, .values = values}, &builder, &err));
    must(builder_add(builder, &rows, &err) && builder_finish(builder, &segment, &err));
    builder_free(builder);
    rows_free(&rows);
    return 0;
}

static int remove_segment(__attribute__((unused)) void **state) {
    segment_release(segment);
    segment_files_close(files);
    remove_tree(directory.text);
    return 0;
}

static void read_across_a_cut(off_t kept_bytes) {
    struct reader reader = {0};
    struct rows rows = rows_for(&schema);
    recover_from_bus_errors();
    must(reader_open(&reader, segment, &err) && reader_next(&reader, &rows, &err));
    must(truncate(segment_path(segment).text, kept_bytes) == 0);
    assert_false(reader_next(&reader, &rows, &err));
    assert_int_equal(err.code, ERR_CORRUPT);
    assert_non_null(strstr(err.message, segment_path(segment).text));
    assert_true(segment->is_damaged);
    reader_close(&reader);
    rows_free(&rows);
}

TEST(verified_pages_that_fault_give_no_rows) { read_across_a_cut(0); }

/* The second block is then zeros, in a memory page that is still there. */
TEST(verified_pages_that_turn_to_zeros_without_a_fault_give_no_rows) { read_across_a_cut(100); }

TEST(a_failed_mapping_is_replaced_while_a_reader_still_has_it) {
    const struct path path = segment_path(segment),
                      copies = path_format("%s/copies", directory.text),
                      copy = path_format("%s%s", copies.text, strrchr(path.text, '/'));
    struct open_segment *old;
    recover_from_bus_errors();
    must(fs_make_directories(fs_system(), copies.text, &err) &&
         segment_copy(segment, copies.text, &err));
    must(segment_open(segment, &old, &err));
    must(truncate(path.text, 0) == 0);
    assert_false(segment_verify(segment, &err));
    must(fs_rename(fs_system(), copy.text, path.text, &err));
    must(segment_verify(segment, &err));
    assert_false(segment_close(old, true, &err));
    assert_true(segment_is_warm(segment));
}

static enum error_code look_up(bool must_not_block) {
    bool found;
    thread_must_not_block = must_not_block;
    const bool ok = lookup_has_ad(segment, (struct ad_key){.ad = 1}, &found, &err);
    thread_must_not_block = false;
    if (ok) assert_true(found);
    return ok ? ERR_NONE : err.code;
}

TEST(a_thread_that_must_not_block_opens_no_file) {
    assert_int_equal(look_up(true), ERR_WOULD_BLOCK);
    assert_false(segment_is_warm(segment));
    assert_int_equal(look_up(false), ERR_NONE);
    assert_int_equal(look_up(true), ERR_NONE);
    const int calls = mincore_calls;
    assert_int_equal(look_up(true), ERR_NONE);
    assert_int_equal(mincore_calls, calls);
}

TEST(a_thread_that_must_not_block_reads_only_pages_in_memory) {
    struct open_segment *opened;
    must(segment_open(segment, &opened, &err));
    const char *const bytes = opened->file.content.data;
    const char *const needed[] = {bytes + opened->table.pages_offset,
                                  bytes + segment->info.bytes - 1};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        paged_out = bytes; /* a page that a lookup doesn't need */
        assert_int_equal(look_up(true), ERR_NONE);
        paged_out = needed[i];
        steady_seconds += 10;
        assert_int_equal(look_up(true), ERR_WOULD_BLOCK);
        assert_int_equal(look_up(false), ERR_NONE);
    }
    paged_out = NULL;
    assert_false(segment->is_damaged);
    segment_unpin(opened);
}

static bool is_removed_on_release(void) {
    const struct path path = segment_path(segment);
    segment_set_disposable(segment, true);
    segment_files_stop_removing_at(files, clock_steady_ms() + 4000);
    segment_release(segment);
    segment = NULL;
    return access(path.text, F_OK) != 0;
}

TEST(a_stopping_process_removes_files_while_it_has_time) { assert_true(is_removed_on_release()); }

TEST(a_stopping_process_leaves_files_once_its_time_is_up) {
    segment_files_stop_removing_at(files, clock_steady_ms() + 4000);
    steady_seconds += 5;
    assert_false(is_removed_on_release());
}

#define WITH_SEGMENT(test) cmocka_unit_test_setup_teardown(test, make_segment, remove_segment)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_SEGMENT(verified_pages_that_fault_give_no_rows),
        WITH_SEGMENT(verified_pages_that_turn_to_zeros_without_a_fault_give_no_rows),
        WITH_SEGMENT(a_failed_mapping_is_replaced_while_a_reader_still_has_it),
        WITH_SEGMENT(a_thread_that_must_not_block_opens_no_file),
        WITH_SEGMENT(a_thread_that_must_not_block_reads_only_pages_in_memory),
        WITH_SEGMENT(a_stopping_process_removes_files_while_it_has_time),
        WITH_SEGMENT(a_stopping_process_leaves_files_once_its_time_is_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
