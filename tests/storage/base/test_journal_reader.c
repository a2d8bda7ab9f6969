/* Reading a journal one record at a time, and patching a damaged one. */
#include "storage/base/fs/journal.h"
#include "tests/faults/disk.h"
#include "tests/unit.h"

#define PATH "/journal"
#define KIND "test"
enum { RECORDS = 8 };

static struct fs *fs;
static struct buffer whole, records[RECORDS];
static uint64_t starts[RECORDS + 1]; /* and the end */

/* A simulated disk has room for only so many files, even if they are gone. */
static void renew_disk(void) {
    static struct disk *disk;
    disk_free(disk);
    disk = disk_create();
    fs = disk_fs(disk);
}

/* No record has a zero, or is smaller than the smallest patch. Some can be compressed. */
static void write_journal(void) {
    struct journal journal;
    renew_disk();
    must(journal_create(&journal, fs, PATH, KIND, TEXT(""), &err));
    for (unsigned i = 0; i < RECORDS; i++) {
        const unsigned letters = random_below(2) ? 1 : 255;
        records[i].size = 0;
        for (unsigned size = 4 + random_below(random_below(3) ? 200 : 6); size > 0; size--)
            buffer_add_u8(&records[i], (uint8_t)(1 + random_below(letters)));
        starts[i] = journal.size;
        must(journal_append(&journal, buffer_text(&records[i]), &err));
    }
    starts[RECORDS] = journal.size;
    journal_close(&journal);
    struct text bytes;
    must(fs_map(fs, PATH, &bytes, &err) && buffer_set(&whole, bytes, &err));
    fs->unmap(fs, bytes);
}

/* Reads from the record `first` on, and returns the number of the first that it couldn't read.
 * `err` has no code if it came to the end. */
static unsigned read_from(unsigned first, struct journal_range range) {
    struct journal_reader reader;
    struct buffer record = {0};
    err.code = ERR_NONE;
    bool ok = journal_reader_open(&reader, fs, PATH, KIND, range, &err);
    while (ok && reader.offset < reader.end && (ok = journal_reader_next(&reader, &record, &err))) {
        must(first < RECORDS && text_equal(buffer_text(&record), buffer_text(&records[first])));
        assert_int_equal(reader.offset, starts[++first]);
    }
    must(ok || (err.code == ERR_CORRUPT && strstr(err.message, PATH)));
    journal_reader_close(&reader);
    buffer_free(&record);
    return first;
}

TEST(any_range_of_records_can_be_read) {
    write_journal();
    assert_int_equal(read_from(0, (struct journal_range){0}), RECORDS);
    for (unsigned from = 0; from <= RECORDS; from++)
        for (unsigned to = from; to <= RECORDS; to++) {
            assert_int_equal(read_from(from, (struct journal_range){starts[from], starts[to]}), to);
            assert_int_equal(err.code, ERR_NONE);
        }
}

TEST(a_range_that_is_not_of_whole_records_is_damage) {
    write_journal();
    const struct journal_range ranges[] = {
        {starts[0] + 1, 0}, {0, starts[1] - 1}, {0, whole.size + 1}, {whole.size + 1, 0}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        assert_int_equal(read_from(0, ranges[i]), 0);
        assert_int_equal(err.code, ERR_CORRUPT);
    }
}

TEST(the_reader_notices_any_cut_and_any_flipped_record) {
    write_journal();
    for (size_t at = 0; at < whole.size; at++) {
        must(fs_write_file(fs, PATH, (struct text){whole.data, at}, &err));
        read_from(0, (struct journal_range){0});
        assert_int_equal(err.code, ERR_CORRUPT);
        if (at < JOURNAL_HEADER_BYTES) continue;
        whole.data[at] ^= 4;
        must(fs_write_file(fs, PATH, buffer_text(&whole), &err));
        whole.data[at] ^= 4;
        assert_in_range(at, 0, starts[read_from(0, (struct journal_range){0}) + 1] - 1);
        assert_int_equal(err.code, ERR_CORRUPT);
    }
}

static bool is_zeros(struct text record) {
    while (record.size && !record.data[0]) record = text_after(record, 1);
    return !record.size;
}

/* Returns a bit for each of the old records, which must be at its old offset. The rest must be
 * zeros. */
static unsigned read_patched(void) {
    struct journal_reader reader;
    struct buffer record = {0};
    unsigned kept = 0;
    must(journal_reader_open(&reader, fs, PATH, KIND, (struct journal_range){0}, &err));
    while (reader.offset < reader.end) {
        unsigned i = 0;
        while (i < RECORDS && starts[i] != reader.offset) i++;
        must(journal_reader_next(&reader, &record, &err));
        if (is_zeros(buffer_text(&record))) continue;
        must(i < RECORDS && text_equal(buffer_text(&record), buffer_text(&records[i])));
        kept |= 1U << i;
    }
    journal_reader_close(&reader);
    buffer_free(&record);
    return kept;
}

static void damage(struct buffer *bytes) {
    for (unsigned spots = random_below(4); spots > 0; spots--) {
        const size_t at = random_below(bytes->size),
                     size = 1 + random_below(random_below(2) ? 1 : 100);
        memset(bytes->data + at, random_below(2) ? 0 : (int)random_bits(8),
               min_u64(size, bytes->size - at));
    }
    if (!random_below(4)) bytes->size = random_below(bytes->size);
}

TEST(a_patch_keeps_every_whole_record_at_its_offset) {
    struct buffer bytes = {0};
    for (unsigned round = 0; round < 400; round++) {
        write_journal();
        for (unsigned trial = 0; trial < 10; trial++) {
            must(buffer_set(&bytes, buffer_text(&whole), &err));
            damage(&bytes);
            must(fs_write_file(fs, PATH, buffer_text(&bytes), &err) &&
                 journal_patch(fs, PATH, KIND, &err));
            unsigned unharmed = 0;
            for (unsigned i = 0; i < RECORDS; i++)
                if (starts[i + 1] <= bytes.size &&
                    !memcmp(bytes.data + starts[i], whole.data + starts[i],
                            starts[i + 1] - starts[i]))
                    unharmed |= 1U << i;
            const unsigned kept = read_patched();
            if (kept != unharmed)
                fail_msg("round %u: records %#x are whole, but %#x are kept", round, unharmed,
                         kept);
        }
    }
    buffer_free(&bytes);
}

TEST(a_patch_makes_a_missing_journal_an_empty_one) {
    renew_disk();
    must(journal_patch(fs, PATH, KIND, &err));
    assert_int_equal(read_patched(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_range_of_records_can_be_read),
        cmocka_unit_test(a_range_that_is_not_of_whole_records_is_damage),
        cmocka_unit_test(the_reader_notices_any_cut_and_any_flipped_record),
        cmocka_unit_test(a_patch_keeps_every_whole_record_at_its_offset),
        cmocka_unit_test(a_patch_makes_a_missing_journal_an_empty_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
