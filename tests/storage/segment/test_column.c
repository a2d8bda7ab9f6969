#include "storage/segment/format/column.h"
#include "tests/unit.h"

/* A base, noise of some width, outliers and stretches, each to a random degree. */
static void random_values(uint64_t *values, unsigned count, unsigned most_bits) {
    const unsigned width = random_below(most_bits + 1), outliers = random_below(30),
                   repeats = random_below(100);
    const uint64_t base = random_bits(random_below(most_bits + 1)) & ~low_bits((int)width);
    for (unsigned i = 0; i < count; i++) {
        values[i] = random_below(100) < outliers ? random_bits(random_below(most_bits + 1))
                                                 : base + random_bits(width);
        if (i && random_below(100) < repeats) values[i] = values[i - 1];
    }
}

static struct cursor pad(struct buffer *bytes) {
    buffer_add(bytes, (char[PACKED_OVERREAD]){0}, PACKED_OVERREAD);
    return cursor_over((struct text){bytes->data, bytes->size - PACKED_OVERREAD});
}

TEST(columns_come_back_on_every_isa) {
    for (int round = 0; round < 20000; round++) {
        const unsigned count = 1 + random_below(BLOCK_VALUES);
        uint64_t wide[BLOCK_VALUES], wide_back[BLOCK_VALUES];
        uint32_t narrow[BLOCK_VALUES], narrow_back[BLOCK_ROOM];
        random_values(wide, count, 32);
        for (unsigned i = 0; i < count; i++) narrow[i] = (uint32_t)wide[i];
        random_values(wide, count, 64);
        struct buffer bytes = {0};
        measure_column_encode(&bytes, wide, count);
        column_encode(&bytes, narrow, count);
        struct cursor in = pad(&bytes);
        struct measure_column measure;
        struct column column;
        measure_column_parse(&measure, &in, count);
        column_parse(&column, &in, count);
        must(!in.failed && !cursor_left(&in));
        for (unsigned isa = 0; kernels_supported(isa); isa++) {
            kernels = kernels_supported(isa);
            column_decode(&column, narrow_back);
            measure_column_decode(&measure, count, wide_back);
            assert_memory_equal(narrow, narrow_back, count * sizeof *narrow);
            assert_memory_equal(wide, wide_back, count * sizeof *wide);
        }
        buffer_free(&bytes);
    }
}

TEST(slots_come_back_on_every_isa) {
    unsigned held_as_steps = 0;
    for (int round = 0; round < 5000; round++) {
        const unsigned count = 1 + random_below(BLOCK_VALUES), longest_step = 1 + random_below(20);
        uint32_t slots[BLOCK_VALUES], back[BLOCK_ROOM];
        for (unsigned i = 0, slot = random_below(60); i < count; i++)
            slots[i] = slot = (slot + random_below(longest_step)) % 60;
        struct buffer bytes = {0};
        slot_column_encode(&bytes, slots, count);
        struct cursor in = pad(&bytes);
        struct column column;
        slot_column_parse(&column, &in, count);
        must(!in.failed && !cursor_left(&in));
        held_as_steps += column.holds_steps;
        for (unsigned isa = 0; kernels_supported(isa); isa++) {
            kernels = kernels_supported(isa);
            column_decode(&column, back);
            assert_memory_equal(slots, back, count * sizeof *slots);
        }
        for (unsigned i = 0; i < count; i++) must(column_possible_values(&column) >> slots[i] & 1);
        buffer_free(&bytes);
    }
    assert_in_range(held_as_steps, 500, 4900);
}

static size_t encoded_size(const uint32_t *values) {
    struct buffer bytes = {0};
    column_encode(&bytes, values, BLOCK_VALUES);
    const size_t size = bytes.size;
    buffer_free(&bytes);
    return size;
}

TEST(each_shape_gets_its_small_form) {
    uint32_t values[BLOCK_VALUES] = {0};
    assert_int_equal(encoded_size(values), 1);
    for (unsigned i = 0; i < BLOCK_VALUES; i++) values[i] = i == 7 ? 0 : i == 9 ? 255 : 1;
    assert_int_equal(encoded_size(values), 2 + 2 + 2 + 2); /* based on 1, with two patches */
    for (unsigned i = 0; i < BLOCK_VALUES; i++) values[i] = i % 4;
    assert_int_equal(encoded_size(values), 1 + 64);
    for (unsigned i = 0; i < BLOCK_VALUES; i++) values[i] = i / 32 * 32;
    assert_int_equal(encoded_size(values), 1 + 1 + 32 + 8); /* eight stretches */
}

TEST(a_column_cut_short_is_refused) {
    uint64_t values[BLOCK_VALUES];
    for (int round = 0; round < 50; round++) {
        struct buffer bytes = {0};
        random_values(values, BLOCK_VALUES, 64);
        measure_column_encode(&bytes, values, BLOCK_VALUES);
        for (size_t size = 0; size < bytes.size; size++) {
            struct cursor in = cursor_over((struct text){bytes.data, size});
            measure_column_parse(&(struct measure_column){0}, &in, BLOCK_VALUES);
            assert_true(in.failed);
        }
        buffer_free(&bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_come_back_on_every_isa),
        cmocka_unit_test(slots_come_back_on_every_isa),
        cmocka_unit_test(each_shape_gets_its_small_form),
        cmocka_unit_test(a_column_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
