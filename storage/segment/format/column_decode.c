#include "storage/segment/format/column_format.h"

void column_parse(struct column *column, struct cursor *cursor, unsigned count) {
    struct cursor copy = *cursor, *const in = &copy; /* which can stay in registers */
    const uint8_t header = cursor_u8(in), width = header & WIDTH_FIELD;
    *column = (struct column){.rows = (uint16_t)count,
                              .stored = (uint16_t)count,
                              .width = width == WIDTH_FIELD ? 32 : width};
    if (header & BASED) column->base = (uint32_t)cursor_varint(in);
    if (header & REPEATS) {
        column->stored = (uint16_t)(1 + cursor_u8(in));
        column->changes = cursor_take(in, packed_size(count, 1));
    }
    column->packed = cursor_take(in, packed_size(column->stored, column->width));
    if (header & PATCHED) {
        column->patches = cursor_u8(in);
        column->patch_width = cursor_u8(in);
        column->patch_places = cursor_take(in, column->patches);
        column->patch_values = cursor_take(in, packed_size(column->patches, column->patch_width));
        in->failed |= column->patch_width > 32;
    }
    *cursor = copy;
}

void slot_column_parse(struct column *column, struct cursor *in, unsigned count) {
    const bool holds_steps = cursor_left(in) && *in->at == STEPS;
    in->at += holds_steps;
    column_parse(column, in, count);
    column->holds_steps = holds_steps;
}

void measure_column_parse(struct measure_column *column, struct cursor *in, unsigned count) {
    column->limb_count = 0;
    for (bool another = true; another;) {
        another = column->limb_count + 1 < MOST_LIMBS && cursor_left(in) && *in->at == ANOTHER_LIMB;
        in->at += another;
        column_parse(&column->limbs[column->limb_count++], in, count);
    }
}

static void decode_stored(const struct column *column, uint32_t *out) {
    kernels->unpack(column->packed, column->width, column->base, column->stored, out);
    if (!column->patches) return;
    const uint8_t *places = column->patch_places;
    const unsigned patches = column->patches;
    uint32_t misfits[BLOCK_ROOM];
    kernels->unpack(column->patch_values, column->patch_width, 0, patches, misfits);
    for (unsigned i = 0; i < patches; i++) out[places[i]] = misfits[i];
}

static void climb_steps(uint32_t *values, unsigned count) {
    const struct bits all = bits_between(0, count);
    uint32_t sums[BLOCK_ROOM];
    kernels->running_sums(values, count, &all, sums);
    for (size_t i = 0; i < count; i++) values[i] = sums[i + 1] % STEP_MODULUS;
}

void column_decode(const struct column *column, uint32_t out[BLOCK_ROOM]) {
    uint32_t stretches[BLOCK_ROOM];
    decode_stored(column, column->changes ? stretches : out);
    if (column->changes) kernels->repeat(stretches, column->changes, column->rows, out);
    if (column->holds_steps) climb_steps(out, column->rows);
}

VECTORISED void measure_column_decode(const struct measure_column *column, unsigned count,
                                      uint64_t *out) {
    memset(out, 0, count * sizeof *out);
    for (unsigned l = 0; l < column->limb_count; l++) {
        uint32_t limb[BLOCK_ROOM];
        column_decode(&column->limbs[l], limb);
        for (unsigned i = 0; i < count; i++) out[i] |= (uint64_t)limb[i] << l * LIMB_BITS;
    }
}
