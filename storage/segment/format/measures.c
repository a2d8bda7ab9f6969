#include "storage/segment/format/measures.h"

VECTORISED static void predict_valid(uint64_t values[MOST_MEASURES][BLOCK_VALUES], unsigned count,
                                     const uint32_t *row_counts, uint64_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t valid = values[MEASURE_VALID][i];
        const uint64_t low = valid + values[MEASURE_INVALID][i] - (row_counts ? row_counts[i] : 0);
        out[i] = (valid & ~(uint64_t)UINT8_MAX) | (low & UINT8_MAX);
    }
}

void measures_encode(struct buffer *out, uint64_t values[MOST_MEASURES][BLOCK_VALUES],
                     unsigned measures, unsigned count, const uint32_t *row_counts) {
    uint64_t valid[BLOCK_VALUES];
    predict_valid(values, count, row_counts, valid);
    for (unsigned m = 0; m < measures; m++)
        column_encode_measure(out, m == MEASURE_VALID ? valid : values[m], count);
}

VECTORISED void measures_decode(const struct column columns[MOST_MEASURES],
                                struct measure_range wanted, const struct column *row_counts,
                                struct limbs out[MOST_MEASURES]) {
    const bool restores_valid =
        wanted.first == MEASURE_VALID && columns[MEASURE_VALID].format != FORMAT_1_MEASURE;
    if (restores_valid) wanted.end = max_u32(wanted.end, BUILT_IN_MEASURES);
    for (unsigned m = wanted.first; m < wanted.end; m++) column_decode_limbs(&columns[m], &out[m]);
    if (!restores_valid) return;
    uint8_t *const valid = out[MEASURE_VALID].bytes[0];
    block_bytes counts;
    for (size_t i = 0; i < BLOCK_VALUES; i++) valid[i] -= out[MEASURE_INVALID].bytes[0][i];
    if (!row_counts) return;
    column_decode_bytes(row_counts, counts);
    for (size_t i = 0; i < BLOCK_VALUES; i++) valid[i] += counts[i];
}
