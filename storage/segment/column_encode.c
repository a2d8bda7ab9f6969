#include "storage/base/numbers.h"
#include "storage/segment/column_format.h"

/* A patch takes longer to decode than a packed value, so it is charged more than its size. */
enum { PATCH_PLACE_BITS = 8, PATCH_PENALTY_BITS = 1, PATCH_HEADER_BITS = 16 };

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

static void pack(struct buffer *out, const uint32_t *values, unsigned count, uint32_t base,
                 unsigned width) {
    char *room = buffer_reserve(out, packed_size(count, width) + sizeof(uint64_t));
    if (!room || !width) return;
    const uint64_t mask = low_bits((int)width);
    uint64_t pending = 0;
    for (unsigned i = 0, bits = 0; i < count; i++) {
        pending |= ((values[i] - base) & mask) << bits;
        bits += width;
        memcpy(room, &pending, sizeof pending);
        room += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
    out->size += packed_size(count, width);
}

static void add_patches(struct buffer *out, const uint32_t *values, unsigned count,
                        const struct packing *packing) {
    uint8_t places[BLOCK_VALUES];
    uint32_t misfits[BLOCK_VALUES];
    const uint32_t largest_fit = (uint32_t)low_bits((int)packing->width);
    unsigned found = 0;
    for (unsigned i = 0; i < count; i++) {
        places[found] = (uint8_t)i;
        misfits[found] = values[i];
        found += values[i] - packing->base > largest_fit;
    }
    buffer_add_u8(out, (uint8_t)found);
    buffer_add_u8(out, (uint8_t)packing->patch_width);
    buffer_add(out, places, found);
    pack(out, misfits, found, 0, packing->patch_width);
}

/* The first value of each stretch of equal ones. */
struct stretches {
    unsigned count;
    uint32_t values[BLOCK_VALUES + 1];
    struct bits changes;
};

static unsigned count_stretches(const uint32_t *values, unsigned count) {
    unsigned stretches = 1;
    for (unsigned i = 1; i < count; i++) stretches += values[i] != values[i - 1];
    return stretches;
}

static void find_stretches(struct stretches *out, const uint32_t *values, unsigned count) {
    out->changes = (struct bits){0};
    out->values[0] = values[0];
    unsigned found = 1;
    for (unsigned i = 1; i < count; i++) {
        bool changed = values[i] != values[i - 1];
        out->changes.words[i / 64] |= (uint64_t)changed << i % 64;
        out->values[found] = values[i];
        found += changed;
    }
    out->count = found;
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
