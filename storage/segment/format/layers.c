#include "storage/segment/format/layers.h"

#include "storage/base/numbers.h"

enum { WIDTH_FIELD = 15, HAS_NEXT = 1 << 4, BASE_SHIFT = 5, BASE_FOLLOWS = 7 };
enum { MOST_LAYERS = 4, WIDEST_WITH_EXCEPTIONS = 5 };
/* A further layer takes a header, some padding, and time to decode. */
enum { LAYER_COST_BITS = 16, PLACE_BITS = 8 };

struct layer {
    unsigned width, cost_bits;
    uint8_t base;
    unsigned exception_count;
    struct bits exceptions;
};

/* The values that a layer has to hold. */
struct layer_input {
    const uint8_t *values;
    unsigned count, full_width;
    uint8_t smallest;
    /* By width, from 1 to `widest`: the layer that is based on the smallest value. */
    unsigned widest;
    struct layer from_smallest[1 + WIDEST_WITH_EXCEPTIONS];
};

VECTORISED static void find_range(struct layer_input *input) {
    uint8_t smallest = UINT8_MAX, largest = 0;
    for (unsigned i = 0; i < input->count; i++) {
        smallest = input->values[i] < smallest ? input->values[i] : smallest;
        largest = input->values[i] > largest ? input->values[i] : largest;
    }
    input->smallest = smallest;
    input->full_width = bit_width(largest - smallest);
}

static void find_exceptions(struct layer *layer, const struct layer_input *input, uint8_t base,
                            unsigned width) {
    layer->base = base;
    layer->width = width;
    layer->exception_count = kernels->mark_outside(
        input->values, input->count, base, (uint8_t)((1U << width) - 1), &layer->exceptions);
}

/* At most what so many of the input's values take, in one more layer or two. */
static unsigned cost_of_exceptions(const struct layer_input *input, unsigned count) {
    unsigned cost = count * input->full_width;
    for (unsigned width = 2; width <= input->widest; width++)
        cost = min_u32(cost, count * width + LAYER_COST_BITS +
                                 input->from_smallest[width].exception_count * input->full_width);
    return LAYER_COST_BITS + cost;
}

/* Keeps the layer if it is the best so far. One of width 1 has a single common value, so it lists
 * its exceptions if they are few. */
static void consider(struct layer *best, const struct layer_input *input,
                     const struct layer *layer) {
    const unsigned list_bits = (1 + layer->exception_count) * PLACE_BITS;
    const bool lists = layer->width == 1 && list_bits < input->count;
    const unsigned cost = (lists ? list_bits : input->count * layer->width) +
                          cost_of_exceptions(input, layer->exception_count);
    if (cost >= best->cost_bits) return;
    *best = *layer;
    best->cost_bits = cost;
    if (lists) best->width = 0;
}

static struct layer choose_layer(struct layer_input *input, bool is_last) {
    const unsigned count = input->count;
    find_range(input);
    struct layer best = {.width = input->full_width, .base = input->smallest}, other;
    best.cost_bits = count * input->full_width;
    if (is_last || best.cost_bits <= 3 * LAYER_COST_BITS) return best;
    input->widest = max_u32(min_u32(input->full_width - 1, WIDEST_WITH_EXCEPTIONS), 1);
    for (unsigned width = 1; width <= input->widest; width++)
        find_exceptions(&input->from_smallest[width], input, input->smallest, width);
    for (unsigned width = 1; width <= input->widest; width++)
        consider(&best, input, &input->from_smallest[width]);

    /* The commonest value is often the second smallest, and likely among any few. */
    const uint8_t guesses[] = {input->smallest + 1, input->values[count / 4],
                               input->values[count / 2], input->values[count - 1]};
    struct bits tried = {0};
    bits_set(&tried, input->smallest);
    for (unsigned g = 0, most = count - input->from_smallest[1].exception_count;
         g < COUNT_OF(guesses) && 2 * most < count; g++) {
        if (bits_has(&tried, guesses[g])) continue;
        bits_set(&tried, guesses[g]);
        find_exceptions(&other, input, guesses[g], 1);
        consider(&best, input, &other);
        most = count - other.exception_count;
    }
    return best;
}

/* Within each eight bytes, neighbours are joined into ever wider pieces, which vectorises. */
VECTORISED static uint8_t *pack(uint8_t *out, const uint8_t *values, unsigned count, uint8_t base,
                                unsigned width) {
    enum { STEP = 32 };
    const uint8_t all_ones = (uint8_t)((1U << width) - 1);
    const size_t padded = divide_up(count, STEP) * STEP;
    uint64_t words[BYTES_ROOM / 8];
    uint8_t *const offsets = (uint8_t *)words;
    for (size_t i = 0; i < padded; i++) {
        const uint8_t offset = (uint8_t)(values[i] - base);
        offsets[i] = offset < all_ones ? offset : all_ones;
    }
    memset(offsets + count, 0, STEP);
    for (size_t i = 0; i < padded / 8; i++) {
        const uint64_t bytes = UINT64_C(0x00ff00ff00ff00ff), pairs = UINT64_C(0x0000ffff0000ffff);
        uint64_t word = words[i];
        word = (word & bytes) | (word >> 8 & bytes) << width;
        word = (word & pairs) | (word >> 16 & pairs) << 2 * width;
        words[i] = (word & UINT32_MAX) | (word >> 32) << 4 * width;
    }
    for (size_t i = 0; i < padded / 8; i++) memcpy(out + i * width, &words[i], sizeof *words);
    return out + packed_size(count, width);
}

static uint8_t *write_layer(uint8_t *out, const struct layer *layer,
                            const struct layer_input *input) {
    *out++ = (uint8_t)(layer->width | (layer->exception_count ? HAS_NEXT : 0) |
                       min_u32(layer->base, BASE_FOLLOWS) << BASE_SHIFT);
    if (layer->base >= BASE_FOLLOWS) *out++ = layer->base;
    if (layer->width == 1 && layer->exception_count) {
        memcpy(out, &layer->exceptions, sizeof layer->exceptions);
        return out + packed_size(input->count, 1);
    }
    if (layer->width) return pack(out, input->values, input->count, layer->base, layer->width);
    if (layer->exception_count) *out++ = (uint8_t)layer->exception_count;
    for (unsigned w = 0; w < COUNT_OF(layer->exceptions.words); w++)
        for (uint64_t word = layer->exceptions.words[w]; word; word &= word - 1)
            *out++ = (uint8_t)(64 * w + (unsigned)__builtin_ctzll(word));
    return out;
}

uint8_t *layers_encode(uint8_t *out, const uint8_t values[BYTES_ROOM], unsigned count) {
    block_bytes exceptions[MOST_LAYERS - 1];
    for (unsigned depth = 0;; depth++) {
        struct layer_input input;
        input.values = values;
        input.count = count;
        const struct layer layer = choose_layer(&input, depth == MOST_LAYERS - 1);
        out = write_layer(out, &layer, &input);
        if (!layer.exception_count) return out;
        kernels->compress_bytes(values, &layer.exceptions, count, exceptions[depth]);
        values = exceptions[depth];
        count = layer.exception_count;
    }
}

/* A layer that has been unpacked, and waits for the values of its exceptions. */
struct open_layer {
    uint8_t *values;
    unsigned count;
    const uint8_t *places; /* NULL unless the exceptions are listed */
    struct bits exceptions;
};

/* In whole vectors: memset is slow to start, and a vector can't be read back quickly from narrower
 * stores. */
static inline void fill(uint8_t *out, uint8_t value) {
    typedef uint8_t piece __attribute__((vector_size(32), aligned(1), may_alias));
#pragma GCC unroll 8
    for (size_t i = 0; i < BLOCK_VALUES / sizeof(piece); i++)
        ((piece *)out)[i] = (piece){0} + value;
}

/* The bits of a layer of width 1 are just those of its exceptions. Returns how many are set. */
static inline unsigned read_exceptions(const uint8_t *packed, unsigned count, struct bits *out) {
    unsigned found = 0;
    for (int w = 0; w < BLOCK_VALUES / 64; w++) {
        out->words[w] = load_u64(packed + 8 * w) & low_bits((int)count - 64 * w);
        found += (unsigned)__builtin_popcountll(out->words[w]);
    }
    return found;
}

/* Returns the number of its exceptions. */
static inline unsigned unpack_layer(struct cursor *in, struct open_layer *layer) {
    const unsigned header = cursor_u8(in), width = header & WIDTH_FIELD, count = layer->count;
    const uint8_t base =
        header >> BASE_SHIFT == BASE_FOLLOWS ? cursor_u8(in) : (uint8_t)(header >> BASE_SHIFT);
    const bool has_next = header & HAS_NEXT;
    const uint8_t *packed = cursor_take(in, packed_size(count, width));
    in->failed |= width > 8;
    layer->places = NULL;
    if (!in->failed && width > has_next)
        return kernels->unpack_bytes(packed, width, base, count, layer->values,
                                     has_next ? &layer->exceptions : NULL);
    fill(layer->values, base);
    if (in->failed || !has_next) return 0;
    if (width) return read_exceptions(packed, count, &layer->exceptions);
    const unsigned listed = cursor_u8(in);
    layer->places = cursor_take(in, listed);
    return layer->places ? listed : 0;
}

static inline void put_exceptions(const struct open_layer *layer, const struct open_layer *next) {
    uint8_t *const out = layer->values;
    const uint8_t *const places = layer->places, *const values = next->values;
    if (!places) kernels->expand_bytes(values, &layer->exceptions, layer->count, out);
    for (size_t i = 0, count = places ? next->count : 0; i < count; i++) out[places[i]] = values[i];
}

VECTORISED void layers_decode(struct cursor *in, unsigned count, uint8_t out[BYTES_ROOM]) {
    block_bytes exceptions[MOST_LAYERS];
    struct open_layer layers[MOST_LAYERS];
    struct cursor rest = *in;
    unsigned depth = 0;
    for (uint8_t *values = out; depth < MOST_LAYERS && (count || !depth); depth++) {
        layers[depth].values = values;
        layers[depth].count = count;
        count = unpack_layer(&rest, &layers[depth]);
        values = exceptions[depth];
    }
    rest.failed |= count > 0;
    *in = rest;
    for (; depth > 1; depth--) put_exceptions(&layers[depth - 2], &layers[depth - 1]);
}
