#include "storage/segment/format/column_format_1.h"
#include "storage/segment/format/layers.h"

static struct cursor cursor_at(const struct column *column) {
    return (struct cursor){.at = column->bytes, .end = column->bytes + column->size};
}

static bool is_narrow(const struct column *column) {
    return column->format == FORMAT_2 &&
           (!column->size || (column->bytes[0] & MARKER_FIELD) != MARKS_WIDE);
}

static void decode_narrow(const struct column *column, uint8_t *out) {
    if (!column->size) {
        memset(out, 0, BLOCK_VALUES);
        return;
    }
    struct cursor in = cursor_at(column);
    const unsigned first = *in.at, holds_steps = (first & MARKER_FIELD) == MARKS_STEPS;
    in.at += holds_steps;
    layers_decode(&in, column->rows, out);
    if (holds_steps) kernels->add_up_bytes(out, column->rows, (uint8_t)((1U << (first >> 4)) - 1));
}

/* Returns the bits in the modulus of its steps, or 0 if it holds values. */
static unsigned decode_wide(const struct column *column, struct limbs *out) {
    struct cursor in = cursor_at(column);
    const unsigned header = cursor_u8(&in), step_bits = cursor_u8(&in), rows = column->rows;
    const uint8_t *bitmap = header & SPARSE ? cursor_take(&in, packed_size(rows, 1)) : NULL;
    struct bits stored = bits_between(0, rows);
    if (bitmap) {
        memcpy(&stored, bitmap, sizeof stored);
        stored = bits_and(stored, bits_between(0, rows));
    }
    out->count = 0;
    do {
        uint8_t *limb = out->bytes[out->count++];
        block_bytes values;
        layers_decode(&in, bitmap ? bits_count(&stored) : rows, bitmap ? values : limb);
        if (!bitmap) continue;
        memset(limb, 0, BLOCK_VALUES);
        kernels->expand_bytes(values, &stored, rows, limb);
    } while (cursor_left(&in) && out->count < MOST_LIMBS);
    return step_bits;
}

/* It goes on to a whole number of vectors, which spares the loops their slow ends. */
VECTORISED static void widen(const struct limbs *limbs, unsigned rows, uint32_t *restrict out) {
    const size_t count = divide_up(rows, 32) * 32;
    for (size_t i = 0; i < count; i++) out[i] = limbs->bytes[0][i];
    for (unsigned l = 1; l < min_u32(limbs->count, sizeof *out); l++)
        for (size_t i = 0; i < count; i++) out[i] |= (uint32_t)limbs->bytes[l][i] << 8 * l;
}

VECTORISED static void add_up_steps(uint32_t *values, unsigned count, unsigned bits) {
    uint32_t sums[BLOCK_ROOM];
    const uint32_t mask = (uint32_t)low_bits((int)bits);
    kernels->running_sums(values, count, sums);
    for (size_t i = 0; i < count; i++) values[i] = sums[i + 1] & mask;
}

void column_decode(const struct column *column, uint32_t out[BLOCK_ROOM]) {
    if (column->format == FORMAT_1_KEYS) {
        format_1_decode_keys(column, out);
        return;
    }
    struct limbs limbs;
    unsigned step_bits = 0;
    limbs.count = 1;
    if (is_narrow(column))
        decode_narrow(column, limbs.bytes[0]);
    else
        step_bits = decode_wide(column, &limbs);
    widen(&limbs, column->rows, out);
    if (step_bits) add_up_steps(out, column->rows, step_bits);
}

VECTORISED static void narrow(const uint32_t *values, unsigned count, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) out[i] = (uint8_t)values[i];
}

void column_decode_bytes(const struct column *column, uint8_t out[BYTES_ROOM]) {
    if (is_narrow(column)) {
        decode_narrow(column, out);
        return;
    }
    uint32_t values[BLOCK_ROOM];
    column_decode(column, values);
    narrow(values, column->rows, out);
}

void column_decode_limbs(const struct column *column, struct limbs *out) {
    out->count = 1;
    if (is_narrow(column))
        decode_narrow(column, out->bytes[0]);
    else if (column->format == FORMAT_1_MEASURE)
        format_1_decode_limbs(column, out);
    else
        decode_wide(column, out);
}

VECTORISED void limbs_join(const struct limbs *limbs, unsigned count, uint64_t *restrict out) {
    for (size_t i = 0; i < count; i++) out[i] = limbs->bytes[0][i];
    for (unsigned l = 1; l < limbs->count; l++)
        for (size_t i = 0; i < count; i++) out[i] |= (uint64_t)limbs->bytes[l][i] << 8 * l;
}
