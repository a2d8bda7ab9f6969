#include "storage/segment/format/measures.h"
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

static void choose_isa(int round) {
    unsigned count = 1; /* the scalar ones run anywhere */
    while (kernels_supported(count)) count++;
    kernels = kernels_supported((unsigned)round % count);
}

/* Returns whether they were stored as steps. */
static bool check_keys_come_back(const uint32_t *keys, unsigned count) {
    struct buffer bytes = {0};
    column_encode_keys(&bytes, keys, count);
    struct cursor in = pad(&bytes);
    struct column column;
    column_parse(&column, &in, count);
    must(!in.failed && !cursor_left(&in));
    for (unsigned isa = 0; kernels_supported(isa); isa++) {
        uint32_t back[BLOCK_ROOM];
        uint8_t low_bytes[BYTES_ROOM];
        kernels = kernels_supported(isa);
        column_decode(&column, back);
        column_decode_bytes(&column, low_bytes);
        assert_memory_equal(keys, back, count * sizeof *keys);
        for (unsigned i = 0; i < count; i++) must(low_bytes[i] == (uint8_t)keys[i]);
    }
    const bool holds_steps = column.size && (column.bytes[0] & MARKER_FIELD) == MARKS_STEPS;
    buffer_free(&bytes);
    return holds_steps;
}

TEST(keys_come_back_on_every_isa) {
    for (int round = 0; round < 10000; round++) {
        const unsigned count = 1 + random_below(BLOCK_VALUES);
        uint64_t wide[BLOCK_VALUES];
        uint32_t keys[BLOCK_VALUES];
        random_values(wide, count, round % 2 ? 32 : 8);
        for (unsigned i = 0; i < count; i++) keys[i] = (uint32_t)wide[i];
        choose_isa(round);
        check_keys_come_back(keys, count);
    }
}

TEST(climbing_slots_become_steps) {
    unsigned held_as_steps = 0;
    for (int round = 0; round < 3000; round++) {
        const unsigned count = 1 + random_below(BLOCK_VALUES), longest_step = 1 + random_below(60);
        uint32_t slots[BLOCK_VALUES];
        for (unsigned i = 0, slot = random_below(60); i < count; i++)
            slots[i] = slot = (slot + random_below(longest_step)) % 60;
        choose_isa(round);
        held_as_steps += check_keys_come_back(slots, count);
    }
    assert_in_range(held_as_steps, 1000, 2900);
}

TEST(measures_come_back_on_every_isa) {
    for (int round = 0; round < 5000; round++) {
        const unsigned count = 1 + random_below(BLOCK_VALUES), measures = 3;
        uint64_t values[MOST_MEASURES][BLOCK_VALUES], back[BLOCK_VALUES];
        uint32_t row_counts[BLOCK_VALUES];
        for (unsigned m = 0; m < measures; m++)
            random_values(values[m], count, round % 4 ? 10 : 64);
        for (unsigned i = 0; i < count; i++) row_counts[i] = 1 + random_below(400);
        const bool lack_counts = random_below(2);
        struct buffer bytes = {0};
        choose_isa(round);
        column_encode_keys(&bytes, row_counts, count);
        measures_encode(&bytes, values, measures, count, lack_counts ? row_counts : NULL);

        struct cursor in = pad(&bytes);
        struct column counts, columns[MOST_MEASURES];
        column_parse(&counts, &in, count);
        for (unsigned m = 0; m < measures; m++) column_parse(&columns[m], &in, count);
        must(!in.failed && !cursor_left(&in));
        for (unsigned m = 0; m < measures; m++) {
            struct limbs limbs[MOST_MEASURES];
            choose_isa((int)random_below(100));
            measures_decode(columns, (struct measure_range){m, m + 1}, lack_counts ? &counts : NULL,
                            limbs);
            limbs_join(&limbs[m], count, back);
            assert_memory_equal(values[m], back, count * sizeof *back);
        }
        buffer_free(&bytes);
    }
}

static size_t encoded_size(const uint32_t *values) {
    struct buffer bytes = {0};
    column_encode_keys(&bytes, values, BLOCK_VALUES);
    const size_t size = bytes.size;
    buffer_free(&bytes);
    return size;
}

TEST(each_shape_gets_its_small_form) {
    uint32_t values[BLOCK_VALUES] = {0};
    assert_int_equal(encoded_size(values), 1);
    for (unsigned i = 0; i < BLOCK_VALUES; i++) values[i] = i == 7 ? 0 : i == 9 ? 255 : 1;
    assert_int_equal(encoded_size(values), 1 + 4 + 3); /* based on 1, with two exceptions */
    for (unsigned i = 0; i < BLOCK_VALUES; i++) values[i] = random_below(4);
    assert_int_equal(encoded_size(values), 1 + 1 + 64);
    for (unsigned i = 0; i < BLOCK_VALUES; i++) values[i] = i % 4 ? 2 : 3 * (i / 4 % 2);
    assert_int_equal(encoded_size(values),
                     1 + 33 + 17); /* a bit each, and two more for a quarter */
    for (unsigned i = 0; i < BLOCK_VALUES; i++) values[i] = i / 32 * 32;
    assert_int_equal(encoded_size(values), 2 + 9 + 2); /* steps of 0, but for seven of 32 */
}

TEST(a_column_cut_short_is_refused) {
    uint64_t values[BLOCK_VALUES];
    for (int round = 0; round < 50; round++) {
        struct buffer bytes = {0};
        random_values(values, BLOCK_VALUES, 64);
        column_encode_measure(&bytes, values, BLOCK_VALUES);
        for (size_t size = 0; size < bytes.size; size++) {
            struct cursor in = cursor_over((struct text){bytes.data, size});
            column_parse(&(struct column){0}, &in, BLOCK_VALUES);
            assert_true(in.failed);
        }
        buffer_free(&bytes);
    }
}

/* The sanitizers see any read or write out of bounds. */
TEST(noise_decodes_within_bounds) {
    for (int round = 0; round < 20000; round++) {
        const unsigned size = random_below(300);
        uint8_t *bytes = malloc(size + PACKED_OVERREAD);
        for (unsigned i = 0; i < size + PACKED_OVERREAD; i++)
            bytes[i] = (uint8_t)random_u64() & (uint8_t)(round % 2 ? 0xFF : 0x73);
        const struct column column = {.bytes = bytes,
                                      .size = (uint16_t)size,
                                      .rows = (uint16_t)(1 + random_below(BLOCK_VALUES)),
                                      .format = random_below(2) ? FORMAT_2 : FORMAT_1_MEASURE};
        uint32_t keys[BLOCK_ROOM];
        struct limbs limbs;
        choose_isa(round);
        column_decode(&column, keys);
        column_decode_limbs(&column, &limbs);
        assert_in_range(limbs.count, 1, MOST_LIMBS);
        free(bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_come_back_on_every_isa),
        cmocka_unit_test(climbing_slots_become_steps),
        cmocka_unit_test(measures_come_back_on_every_isa),
        cmocka_unit_test(each_shape_gets_its_small_form),
        cmocka_unit_test(a_column_cut_short_is_refused),
        cmocka_unit_test(noise_decodes_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
