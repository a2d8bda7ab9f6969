#include "storage/base/fs/journal.h"
#include "tests/unit.h"

static struct path directory, path;
static struct buffer whole; /* a journal of "one", "two" and "three" */
static struct buffer before_three;

static bool gather(void *out, struct cursor *record, struct error *unused) {
    (void)unused;
    buffer_add_text(out, cursor_text(record, cursor_left(record)));
    return true;
}

/* What a journal with these bytes holds, or "damaged". */
static void expect(struct text bytes, const char *want) {
    struct file file = {0};
    must(file_open(&file, fs_system(), path.text, FS_CREATE, &err) &&
         file_write(&file, 0, bytes, &err));
    file_close(&file);
    struct journal journal = {0};
    struct buffer records = {0};
    const bool opened = journal_open(&journal, fs_system(), path.text, "test",
                                     &(struct journal_visitor){gather, &records, 0}, &err);
    if (!opened) must(err.code == ERR_CORRUPT && strstr(err.message, path.text));
    assert_string_equal(opened ? buffer_string(&records) : "damaged", want);
    journal_close(&journal);
    buffer_free(&records);
}

static void copy_file(struct buffer *out) {
    struct text bytes;
    must(fs_map(fs_system(), path.text, &bytes, &err));
    buffer_add_text(out, bytes);
    fs_system()->unmap(fs_system(), bytes);
}

TEST(a_journal_cut_short_is_damaged) {
    expect(buffer_text(&whole), "onetwothree");
    for (size_t size = 0; size < whole.size; size++)
        expect((struct text){whole.data, size}, "damaged");
}

TEST(a_flipped_bit_is_damage_unless_the_other_mark_covers_for_it) {
    for (size_t i = 0; i < whole.size; i++) {
        const int bit = 1 << random_below(7);
        whole.data[i] = (char)(whole.data[i] ^ bit);
        expect(buffer_text(&whole),
               i >= 16 && i < JOURNAL_HEADER_BYTES ? "onetwothree" : "damaged");
        whole.data[i] = (char)(whole.data[i] ^ bit);
    }
}

TEST(a_torn_append_is_dropped) {
    struct buffer torn = {0};
    buffer_add_text(&torn, buffer_text(&before_three));
    buffer_add_text(&torn, text_after(buffer_text(&whole), before_three.size));
    for (size_t size = before_three.size; size < torn.size; size++)
        expect((struct text){torn.data, size}, "onetwo");
    expect(buffer_text(&torn), "onetwothree");
    buffer_free(&torn);
}

int main(void) {
    directory = scratch_directory();
    path = path_format("%s/journal", directory.text);
    struct journal journal;
    must(journal_create(&journal, fs_system(), path.text, "test", TEXT("one"), &err) &&
         journal_append(&journal, TEXT("two"), &err));
    copy_file(&before_three);
    must(journal_append(&journal, TEXT("three"), &err));
    copy_file(&whole);
    journal_close(&journal);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_journal_cut_short_is_damaged),
        cmocka_unit_test(a_flipped_bit_is_damage_unless_the_other_mark_covers_for_it),
        cmocka_unit_test(a_torn_append_is_dropped),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_tree(directory.text);
    return failures;
}
