#include "storage/base/numbers.h"
#include "storage/segment/format/column_format.h"

/* A patch takes longer to decode than a packed value, so it is charged more than its size. */
enum { PATCH_PLACE_BITS = 8, PATCH_PENALTY_BITS = 1, PATCH_HEADER_BITS = 16 };

enum { WIDEST_PIECE_BITS = 56 }; /* with up to 7 pending bits, it fits a word */

struct packing {
    uint32_t base;
    unsigned width, patches, patch_width;
    unsigned cost_bits;
};

static unsigned count_misfits(const uint32_t *values, unsigned count, uint32_t base,
                              unsigned width) {
    unsigned misfits = 0;
    for (unsigned i = 0; i < count; i++) misfits += (values[i] - base) >> width != 0;
    return misfits;
}

/* Keeps the packing with this base and width if it is the best so far. Returns its patches. */
static unsigned consider(struct packing *best, const uint32_t *values, unsigned count,
                         uint32_t base, unsigned width) {
    unsigned patches = count_misfits(values, count, base, width);
    unsigned cost = count * width + PATCH_HEADER_BITS +
                    patches * (PATCH_PLACE_BITS + PATCH_PENALTY_BITS + best->patch_width);
    if (cost < best->cost_bits)
        *best = (struct packing){base, width, patches, best->patch_width, cost};
    return patches;
}

static struct packing choose_packing(const uint32_t *values, unsigned count) {
    uint32_t smallest = UINT32_MAX, largest = 0;
    for (unsigned i = 0; i < count; i++) {
        smallest = min_u32(smallest, values[i]);
        largest = max_u32(largest, values[i]);
    }
    const unsigned full_width = bit_width(largest - smallest);
    struct packing best = {.base = smallest, .patch_width = bit_width(largest)};
    best.width = full_width == WIDTH_FIELD ? 32 : full_width;
    best.cost_bits = count * best.width;
    for (unsigned width = min_u32(full_width, WIDTH_FIELD); width-- > 0;) {
        unsigned patches = consider(&best, values, count, smallest, width);
        if (patches * (PATCH_PLACE_BITS + best.patch_width) >= best.cost_bits) break;
    }
    /* Most counts are 1, among a few that are 0. */
    if (full_width && smallest == 0) consider(&best, values, count, 1, 0);
    return best;
}

/* Neighbours are first joined into wider pieces, which vectorises (bench: ingest). */
static void pack(struct buffer *out, const uint32_t *values, unsigned count, uint32_t base,
                 unsigned width) {
    const size_t size = packed_size(count, width);
    char *room = buffer_reserve(out, size + 2 * sizeof(uint64_t));
    if (!room || !width) return;
    uint64_t halves[2][BLOCK_VALUES + 1], *pieces = halves[0], *wider = halves[1];
    const uint32_t mask = (uint32_t)low_bits((int)width);
    for (unsigned i = 0; i < count; i++) pieces[i] = (values[i] - base) & mask;
    for (; 2 * width <= WIDEST_PIECE_BITS; width *= 2) {
        pieces[count] = 0;
        count = (count + 1) / 2;
        for (size_t i = 0; i < count; i++) wider[i] = pieces[2 * i] | pieces[2 * i + 1] << width;
        uint64_t *const narrower = pieces;
        pieces = wider;
        wider = narrower;
    }
    uint64_t pending = 0;
    for (unsigned i = 0, bits = 0; i < count; i++) {
        pending |= pieces[i] << bits;
        bits += width;
        memcpy(room, &pending, sizeof pending);
        room += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
    out->size += size;
}

static struct bits bits_of_flags(const uint8_t flags[BLOCK_VALUES]) {
    struct bits bits;
    for (unsigned i = 0; i < sizeof bits; i++)
        ((uint8_t *)&bits)[i] =
            (uint8_t)(load_u64(flags + 8 * i) * UINT64_C(0x0102040810204080) >> 56);
    return bits;
}

static void add_patches(struct buffer *out, const uint32_t *values, unsigned count,
                        const struct packing *packing) {
    uint8_t flags[BLOCK_VALUES] = {0}, places[BLOCK_VALUES];
    uint16_t listed[BLOCK_VALUES];
    uint32_t misfits[BLOCK_VALUES];
    const uint32_t base = packing->base, largest_fit = (uint32_t)low_bits((int)packing->width);
    for (unsigned i = 0; i < count; i++) flags[i] = values[i] - base > largest_fit;
    const unsigned found = bits_list(bits_of_flags(flags), listed);
    for (unsigned i = 0; i < found; i++) {
        places[i] = (uint8_t)listed[i];
        misfits[i] = values[listed[i]];
    }
    buffer_add_u8(out, (uint8_t)found);
    buffer_add_u8(out, (uint8_t)packing->patch_width);
    buffer_add(out, places, found);
    pack(out, misfits, found, 0, packing->patch_width);
}

/* The first value of each stretch of equal ones. */
struct stretches {
    unsigned count;
    uint32_t values[BLOCK_VALUES];
    struct bits changes;
};

static unsigned count_stretches(const uint32_t *values, unsigned count) {
    unsigned stretches = 1;
    for (unsigned i = 1; i < count; i++) stretches += values[i] != values[i - 1];
    return stretches;
}

static void find_stretches(struct stretches *out, const uint32_t *values, unsigned count) {
    uint8_t flags[BLOCK_VALUES] = {0};
    uint16_t listed[BLOCK_VALUES];
    for (size_t i = 1; i < count; i++) flags[i] = values[i] != values[i - 1];
    out->changes = bits_of_flags(flags);
    out->count = 1 + bits_list(out->changes, listed);
    out->values[0] = values[0];
    for (unsigned i = 1; i < out->count; i++) out->values[i] = values[listed[i - 1]];
}

VECTORISED void column_encode(struct buffer *out, const uint32_t *values, unsigned count) {
    struct packing packing = choose_packing(values, count);
    struct stretches stretches;
    const unsigned rows = count, bitmap_bits = 8 + rows;
    bool repeats = bitmap_bits + packing.cost_bits * count_stretches(values, count) / count <
                   packing.cost_bits;
    if (repeats) {
        find_stretches(&stretches, values, count);
        struct packing shorter = choose_packing(stretches.values, stretches.count);
        repeats = bitmap_bits + shorter.cost_bits < packing.cost_bits;
        if (repeats) {
            packing = shorter;
            values = stretches.values;
            count = stretches.count;
        }
    }
    buffer_add_u8(out, (uint8_t)(min_u32(packing.width, WIDTH_FIELD) | (packing.base ? BASED : 0) |
                                 (repeats ? REPEATS : 0) | (packing.patches ? PATCHED : 0)));
    if (packing.base) buffer_add_varint(out, packing.base);
    if (repeats) {
        buffer_add_u8(out, (uint8_t)(count - 1));
        buffer_add(out, &stretches.changes, packed_size(rows, 1));
    }
    pack(out, values, count, packing.base, packing.width);
    if (packing.patches) add_patches(out, values, count, &packing);
}

/* Steps take longer to decode, so they must save an eighth (bench: bytes on disk). */
VECTORISED void slot_column_encode(struct buffer *out, const uint32_t *slots, unsigned count) {
    enum { FEWEST_ROWS_PER_DESCENT = 6 };
    const size_t start = out->size;
    column_encode(out, slots, count);
    uint32_t steps[BLOCK_VALUES];
    unsigned descents = 0;
    steps[0] = slots[0];
    for (size_t i = 1; i < count; i++) {
        steps[i] = (slots[i] - slots[i - 1]) % STEP_MODULUS;
        descents += slots[i] < slots[i - 1];
    }
    const size_t plain_size = out->size - start;
    if (FEWEST_ROWS_PER_DESCENT * descents > count || 4 * plain_size < count) return;
    buffer_add_u8(out, STEPS);
    column_encode(out, steps, count);
    const size_t size = out->size - start - plain_size;
    const bool pays = !out->failed && 8 * size <= 7 * plain_size;
    if (pays) memcpy(out->data + start, out->data + start + plain_size, size);
    out->size = start + (pays ? size : plain_size);
}

VECTORISED void measure_column_encode(struct buffer *out, const uint64_t *values, unsigned count) {
    uint64_t all_bits = 0;
    for (unsigned i = 0; i < count; i++) all_bits |= values[i];
    unsigned shift = 0;
    do {
        uint32_t limb[BLOCK_VALUES];
        for (unsigned i = 0; i < count; i++)
            limb[i] = (uint32_t)(values[i] >> shift & low_bits(LIMB_BITS));
        shift += LIMB_BITS;
        all_bits >>= LIMB_BITS;
        if (all_bits) buffer_add_u8(out, ANOTHER_LIMB);
        column_encode(out, limb, count);
    } while (all_bits);
}
