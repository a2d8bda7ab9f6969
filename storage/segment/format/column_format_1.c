#include "storage/segment/format/column_format_1.h"

#include "storage/segment/format/layers.h"

enum { WIDTH_FIELD = 31, BASED = 1 << 5, REPEATS = 1 << 6, PATCHED = 1 << 7 };
enum { MARKER = 0xFF, STEP_MODULUS = 64, PART_BYTES = 3, MOST_PARTS = 3 };

/* Points into the stored bytes. */
struct packed_column {
    const uint8_t *changes; /* NULL without REPEATS */
    const uint8_t *packed, *patch_places, *patch_values;
    uint32_t base;
    unsigned rows, stored, width, patches, patch_width;
};

static bool take_marker(struct cursor *in) {
    const bool found = cursor_left(in) && *in->at == MARKER;
    in->at += found;
    return found;
}

static struct packed_column take_packed(struct cursor *in, unsigned count) {
    const unsigned header = cursor_u8(in), width = header & WIDTH_FIELD;
    struct packed_column column = {
        .rows = count, .stored = count, .width = width == WIDTH_FIELD ? 32 : width};
    if (header & BASED) column.base = (uint32_t)cursor_varint(in);
    if (header & REPEATS) {
        column.stored = 1 + cursor_u8(in);
        column.changes = cursor_take(in, packed_size(count, 1));
    }
    column.packed = cursor_take(in, packed_size(column.stored, column.width));
    if (header & PATCHED) {
        column.patches = cursor_u8(in);
        column.patch_width = cursor_u8(in);
        column.patch_places = cursor_take(in, column.patches);
        column.patch_values = cursor_take(in, packed_size(column.patches, column.patch_width));
        in->failed |= column.patch_width > 32;
    }
    return column;
}

void format_1_parse(struct column *column, struct cursor *in, unsigned count,
                    enum column_format format) {
    const uint8_t *const start = in->at;
    for (unsigned parts = 1, another = true; another; parts++) {
        another = take_marker(in) && format == FORMAT_1_MEASURE;
        in->failed |= another && parts == MOST_PARTS;
        take_packed(in, count);
    }
    *column = (struct column){.bytes = start,
                              .size = (uint16_t)(in->at - start),
                              .rows = (uint16_t)count,
                              .format = format};
}

/* The bytes were checked when they were parsed. But a mapped file that fails turns to zeros, so
 * they may have changed. */
static void decode_packed(struct cursor *in, unsigned count, uint32_t *out) {
    const struct packed_column column = take_packed(in, count);
    if (in->failed) {
        memset(out, 0, count * sizeof *out);
        return;
    }
    uint32_t stretches[BLOCK_ROOM], misfits[BLOCK_ROOM];
    uint32_t *stored = column.changes ? stretches : out;
    kernels->unpack(column.packed, column.width, column.base, column.stored, stored);
    if (column.patches)
        kernels->unpack(column.patch_values, column.patch_width, 0, column.patches, misfits);
    for (unsigned i = 0; i < column.patches; i++) stored[column.patch_places[i]] = misfits[i];
    if (column.changes) kernels->repeat(stretches, column.changes, count, out);
}

void format_1_decode_keys(const struct column *column, uint32_t out[BLOCK_ROOM]) {
    struct cursor in = {.at = column->bytes, .end = column->bytes + column->size};
    const unsigned count = column->rows;
    const bool holds_steps = take_marker(&in);
    decode_packed(&in, count, out);
    if (!holds_steps) return;
    uint32_t sums[BLOCK_ROOM];
    kernels->running_sums(out, count, sums);
    for (size_t i = 0; i < count; i++) out[i] = sums[i + 1] % STEP_MODULUS;
}

VECTORISED void format_1_decode_limbs(const struct column *column, struct limbs *out) {
    struct cursor in = {.at = column->bytes, .end = column->bytes + column->size};
    const unsigned count = column->rows;
    out->count = 0;
    for (bool another = true; another && out->count < MOST_LIMBS;) {
        uint32_t part[BLOCK_ROOM], all_bits = 1;
        another = take_marker(&in);
        decode_packed(&in, count, part);
        for (size_t i = 0; i < count; i++) all_bits |= part[i];
        const unsigned bytes = another ? PART_BYTES : (bit_width(all_bits) + 7) / 8;
        for (unsigned b = 0; b < bytes && out->count < MOST_LIMBS; b++) {
            uint8_t *restrict limb = out->bytes[out->count++];
            for (size_t i = 0; i < count; i++) limb[i] = (uint8_t)(part[i] >> 8 * b);
        }
    }
}
