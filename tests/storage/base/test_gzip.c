/* What is written with ISA-L is read back with zlib. */
#include "storage/base/gzip.h"
#include "tests/unit.h"

#include <zlib.h>

/* gzip_add works a mebibyte at a time. */
enum { MEBIBYTE = 1 << 20, LARGEST_PART = 3 * MEBIBYTE, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

/* Random bytes grow when they are compressed. */
static char noise[LARGEST_PART], rows[LARGEST_PART];

static int make_texts(void **state) {
    (void)state;
    for (size_t i = 0; i < LARGEST_PART; i++) {
        noise[i] = (char)random_u64();
        rows[i] = "ad,start,0123456789"[i % 10 < 9 ? i % 10 : 9 + random_below(10)];
    }
    return 0;
}

/* All of `plain` must come from `packed` alone, with no need of a later part. */
static void read_back(z_stream *reader, struct text packed, struct text plain, bool is_last) {
    static char room[LARGEST_PART + 1];
    reader->next_in = (Bytef *)packed.data;
    reader->avail_in = (uInt)packed.size;
    reader->next_out = (Bytef *)room;
    reader->avail_out = sizeof room;
    const int status = inflate(reader, Z_SYNC_FLUSH);
    assert_int_equal(status, is_last ? Z_STREAM_END : packed.size ? Z_OK : Z_BUF_ERROR);
    assert_int_equal(reader->avail_in, 0);
    assert_true(text_equal((struct text){room, sizeof room - reader->avail_out}, plain));
}

static void check_parts(const struct text *parts, size_t count) {
    z_stream reader = {0};
    struct buffer out = {0};
    struct gzip *gzip = gzip_create(&err);
    must(gzip && inflateInit2(&reader, GZIP_WINDOW_BITS) == Z_OK);
    for (size_t i = 0; i < count; i++) {
        const size_t start = out.size;
        must(gzip_add(gzip, parts[i], i + 1 == count, &out, &err));
        read_back(&reader, text_after(buffer_text(&out), start), parts[i], i + 1 == count);
    }
    inflateEnd(&reader);
    buffer_free(&out);
    free(gzip);
}

TEST(each_part_can_be_read_as_soon_as_it_is_written) {
    for (unsigned round = 0; round < 300; round++) {
        struct text parts[6];
        const size_t count = 1 + random_below(COUNT_OF(parts));
        for (size_t i = 0; i < count; i++)
            parts[i] = (struct text){(random_below(2) ? noise : rows) + random_below(MEBIBYTE),
                                     random_bits(random_below(19))};
        check_parts(parts, count);
    }
}

TEST(a_part_may_be_empty_or_take_several_steps) {
    static const size_t sizes[] = {0, 1, MEBIBYTE - 1, MEBIBYTE, MEBIBYTE + 1, LARGEST_PART};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct text parts[] = {
            {noise, sizes[i]}, {rows, sizes[i]}, TEXT(""), {noise, sizes[i]}, TEXT("")};
        check_parts(parts, COUNT_OF(parts) - i % 2);
    }
}

TEST(a_whole_member_follows_what_the_buffer_has) {
    const struct text texts[] = {TEXT(""), {noise, LARGEST_PART}, {rows, LARGEST_PART}};
    struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const size_t start = out.size;
        z_stream reader = {0};
        must(gzip_whole(texts[i], &out, &err) && inflateInit2(&reader, GZIP_WINDOW_BITS) == Z_OK);
        read_back(&reader, text_after(buffer_text(&out), start), texts[i], true);
        inflateEnd(&reader);
        if (texts[i].data == rows) assert_true(out.size - start < LARGEST_PART / 2);
    }
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_part_can_be_read_as_soon_as_it_is_written),
        cmocka_unit_test(a_part_may_be_empty_or_take_several_steps),
        cmocka_unit_test(a_whole_member_follows_what_the_buffer_has),
    };
    return cmocka_run_group_tests(tests, make_texts, NULL);
}
