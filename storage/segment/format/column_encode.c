#include "storage/segment/format/column.h"
#include "storage/segment/format/layers.h"

/* A column in one of the forms that are tried, without its size. */
struct encoded {
    size_t size;
    uint8_t bytes[2 + sizeof(struct bits) + (size_t)MOST_LIMBS * LAYERS_ROOM];
};

static void add_column(struct buffer *out, const struct encoded *column) {
    const uint16_t size = (uint16_t)column->size;
    buffer_add_u8(out, (uint8_t)min_u32(size, SIZE_FOLLOWS));
    if (size >= SIZE_FOLLOWS) buffer_add(out, &size, sizeof size);
    buffer_add(out, column->bytes, size);
}

static uint8_t *encode_narrow(uint8_t *at, const uint8_t *values, unsigned count,
                              unsigned step_bits) {
    if (step_bits) *at++ = (uint8_t)(MARKS_STEPS | step_bits << 4);
    return layers_encode(at, values, count);
}

/* Where many values are 0, one bitmap spares each limb from marking the others. */
static uint8_t *encode_wide(uint8_t *at, const struct limbs *limbs, unsigned count,
                            unsigned step_bits) {
    uint8_t merged[BYTES_ROOM] = {0}, values[BYTES_ROOM];
    for (unsigned l = 0; l < limbs->count; l++)
        for (size_t i = 0; i < count; i++) merged[i] |= limbs->bytes[l][i];
    struct bits stored;
    const unsigned stored_count = kernels->mark_outside(merged, count, 0, 1, &stored);
    const bool is_sparse = 4 * stored_count <= 3 * count && 16 * stored_count >= count;
    *at++ = MARKS_WIDE | (is_sparse ? SPARSE : 0);
    *at++ = (uint8_t)step_bits;
    if (is_sparse) at = (uint8_t *)memcpy(at, &stored, sizeof stored) + packed_size(count, 1);
    for (unsigned l = 0; l < limbs->count; l++) {
        if (is_sparse) kernels->compress_bytes(limbs->bytes[l], &stored, count, values);
        at = is_sparse ? layers_encode(at, values, stored_count)
                       : layers_encode(at, limbs->bytes[l], count);
    }
    return at;
}

static void encode_limbs(struct encoded *out, const struct limbs *limbs, unsigned count,
                         unsigned step_bits) {
    uint8_t *end = out->bytes;
    if (limbs->count > 1) end = encode_wide(end, limbs, count, step_bits);
    if (limbs->count == 1) end = encode_narrow(end, limbs->bytes[0], count, step_bits);
    out->size = (size_t)(end - out->bytes);
}

static void split_keys(struct limbs *limbs, const uint32_t *restrict values, unsigned count) {
    for (unsigned l = 0; l < limbs->count; l++)
        for (size_t i = 0; i < count; i++) limbs->bytes[l][i] = (uint8_t)(values[i] >> 8 * l);
}

VECTORISED void column_encode_keys(struct buffer *out, const uint32_t *values, unsigned count) {
    uint32_t all_bits = values[0], steps[BLOCK_VALUES];
    for (size_t i = 1; i < count; i++) all_bits |= values[i];
    const unsigned bits = bit_width(all_bits);
    struct limbs limbs;
    struct encoded plain, stepped;
    limbs.count = (bits + 7) / 8;
    split_keys(&limbs, values, count);
    encode_limbs(&plain, &limbs, count, 0);

    const struct encoded *best = &plain;
    if (bits) {
        const uint32_t mask = (uint32_t)low_bits((int)bits);
        steps[0] = values[0];
        for (size_t i = 1; i < count; i++) steps[i] = (values[i] - values[i - 1]) & mask;
        split_keys(&limbs, steps, count);
        encode_limbs(&stepped, &limbs, count, bits);
        if (32 * stepped.size <= 31 * plain.size) best = &stepped; /* they are slower to decode */
    }
    add_column(out, best);
}

VECTORISED void column_encode_measure(struct buffer *out, const uint64_t *values, unsigned count) {
    uint64_t all_bits = 0;
    for (size_t i = 0; i < count; i++) all_bits |= values[i];
    struct limbs limbs;
    struct encoded encoded;
    limbs.count = (bit_width(all_bits) + 7) / 8;
    for (unsigned l = 0; l < limbs.count; l++)
        for (size_t i = 0; i < count; i++) limbs.bytes[l][i] = (uint8_t)(values[i] >> 8 * l);
    encode_limbs(&encoded, &limbs, count, 0);
    add_column(out, &encoded);
}
