/* It does without cmocka, so that it can be cross-built and run under qemu. */
#include "storage/kernels/kernels.h"
#include "tests/random.h"

#include <string.h>

#define fail(...) (printf(__VA_ARGS__), putchar('\n'), exit(EXIT_FAILURE))

extern const struct kernels kernels_avx512_emulated;

static void on_every_isa(void (*check)(const struct kernels *k, unsigned count)) {
    for (unsigned count = 1; count <= BLOCK_VALUES; count++) {
        for (unsigned isa = 0; kernels_supported(isa); isa++) check(kernels_supported(isa), count);
        check(&kernels_avx512_emulated, count);
    }
}

static struct bits random_rows(unsigned count) {
    struct bits rows = bits_between(0, count);
    for (size_t w = 0; w < COUNT_OF(rows.words); w++) rows.words[w] &= random_u64();
    return rows;
}

static void check_unpack(const struct kernels *k, unsigned count) {
    for (unsigned width = 0; width <= 32; width++) {
        /* Exactly as long as the contract says, so that the sanitizer sees a read past it. */
        const size_t size = (count * width + 7) / 8 + PACKED_OVERREAD;
        uint8_t *packed = malloc(size);
        for (size_t i = 0; i < size; i++) packed[i] = (uint8_t)random_u64();
        uint32_t base = (uint32_t)random_u64(), out[BLOCK_ROOM];
        k->unpack(packed, width, base, count, out);
        for (unsigned i = 0; i < count; i++) {
            uint32_t want = 0;
            for (unsigned b = 0, bit = i * width; b < width; b++, bit++)
                want |= (packed[bit / 8] >> bit % 8 & 1U) << b;
            if (out[i] != base + want)
                fail("%s: width %u, value %u of %u", k->isa, width, i, count);
        }
        free(packed);
    }
}

static void check_repeat(const struct kernels *k, unsigned count) {
    const struct bits changes = random_rows(count);
    uint32_t values[BLOCK_ROOM], out[BLOCK_ROOM];
    for (unsigned i = 0; i < BLOCK_ROOM; i++) values[i] = (uint32_t)random_u64();
    k->repeat(values, (const uint8_t *)&changes, count, out);
    for (unsigned i = 0, source = 0; i < count; i++) {
        source += bits_has(&changes, i);
        if (out[i] != values[source]) fail("%s: value %u of %u", k->isa, i, count);
    }
}

static void random_bytes(uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)random_u64();
}

static void check_unpack_bytes(const struct kernels *k, unsigned count) {
    for (unsigned width = 1; width <= 8; width++) {
        const size_t size = (count * width + 7) / 8 + PACKED_OVERREAD;
        uint8_t *packed = malloc(size), base = (uint8_t)random_u64(), out[BYTES_ROOM];
        random_bytes(packed, size);
        struct bits full, right = {0};
        const unsigned found = k->unpack_bytes(packed, width, base, count, out, &full);
        for (unsigned i = 0; i < count; i++) {
            unsigned want = 0;
            for (unsigned b = 0, bit = i * width; b < width; b++, bit++)
                want |= (packed[bit / 8] >> bit % 8 & 1U) << b;
            if (want + 1 == 1U << width) bits_set(&right, i);
            if (out[i] != (uint8_t)(base + want))
                fail("%s: width %u, byte %u of %u", k->isa, width, i, count);
        }
        if (memcmp(&full, &right, sizeof full) != 0 || found != bits_count(&right))
            fail("%s: width %u, the full ones of %u", k->isa, width, count);
        uint8_t unmarked[BYTES_ROOM];
        if (k->unpack_bytes(packed, width, base, count, unmarked, NULL) ||
            memcmp(unmarked, out, count) != 0)
            fail("%s: width %u, %u bytes with none marked", k->isa, width, count);
        free(packed);
    }
}

static void check_expand_and_compress(const struct kernels *k, unsigned count) {
    const struct bits rows = count % 7 ? random_rows(count) : bits_between(0, count);
    uint8_t values[BYTES_ROOM], before[BYTES_ROOM], expanded[BYTES_ROOM], compressed[BYTES_ROOM];
    random_bytes(values, sizeof values);
    random_bytes(before, sizeof before);
    k->expand_bytes(values, &rows, count, memcpy(expanded, before, sizeof before));
    k->compress_bytes(values, &rows, count, compressed);
    for (unsigned i = 0, chosen = 0; i < count; chosen += bits_has(&rows, i++)) {
        if (expanded[i] != (bits_has(&rows, i) ? values[chosen] : before[i]))
            fail("%s: expanding byte %u of %u", k->isa, i, count);
        if (bits_has(&rows, i) && compressed[chosen] != values[i])
            fail("%s: compressing byte %u of %u", k->isa, i, count);
    }
}

static void check_mark_outside(const struct kernels *k, unsigned count) {
    const uint8_t base = (uint8_t)random_u64(), limit = (uint8_t)random_u64();
    uint8_t values[BYTES_ROOM];
    struct bits rows;
    random_bytes(values, sizeof values);
    if (k->mark_outside(values, count, base, limit, &rows) != bits_count(&rows))
        fail("%s: how many of %u are outside", k->isa, count);
    for (unsigned i = 0; i < BLOCK_VALUES; i++)
        if (bits_has(&rows, i) != (i < count && (uint8_t)(values[i] - base) >= limit))
            fail("%s: marking byte %u of %u", k->isa, i, count);
}

static void check_add_up_bytes(const struct kernels *k, unsigned count) {
    const uint8_t mask = (uint8_t)random_u64();
    uint8_t values[BYTES_ROOM], sums[BYTES_ROOM];
    random_bytes(values, sizeof values);
    k->add_up_bytes(memcpy(sums, values, sizeof values), count, mask);
    for (unsigned i = 0, sum = 0; i < count; i++)
        if (sums[i] != ((sum += values[i]) & mask)) fail("%s: sum %u of %u", k->isa, i, count);
}

static void check_look_up_bytes(const struct kernels *k, unsigned count) {
    uint8_t values[BYTES_ROOM], found[BYTES_ROOM], table[64];
    random_bytes(values, sizeof values);
    random_bytes(table, sizeof table);
    k->look_up_bytes(memcpy(found, values, sizeof values), count, table);
    for (unsigned i = 0; i < count; i++)
        if (found[i] != table[values[i] % 64]) fail("%s: looking up %u of %u", k->isa, i, count);
}

static void check_keep_members(const struct kernels *k, unsigned count) {
    const struct bits set = random_rows(BLOCK_VALUES), before = random_rows(count);
    struct bits after = before;
    uint8_t values[BYTES_ROOM];
    random_bytes(values, sizeof values);
    k->keep_members(values, count, &set, &after);
    for (unsigned i = 0; i < BLOCK_VALUES; i++)
        if (bits_has(&after, i) != (bits_has(&before, i) && bits_has(&set, values[i])))
            fail("%s: row %u of %u", k->isa, i, count);
}

static void check_sum_ranges(const struct kernels *k, unsigned count) {
    const struct bits rows = count % 4 ? random_rows(count) : bits_between(0, count);
    uint8_t values[BYTES_ROOM];
    uint32_t edges[BLOCK_VALUES + 1] = {random_below(count)}, sums[BLOCK_VALUES], ranges = 0;
    random_bytes(values, sizeof values);
    if (count % 8 == 0) memset(values, UINT8_MAX, sizeof values);
    for (; edges[ranges] < count && ranges < BLOCK_VALUES; ranges++)
        edges[ranges + 1] = edges[ranges] + random_below(1 + count - edges[ranges]);
    k->sum_ranges(values, count, &rows, edges, ranges, sums);
    for (unsigned r = 0; r < ranges; r++) {
        for (unsigned i = edges[r]; i < edges[r + 1]; i++)
            if (bits_has(&rows, i)) sums[r] -= values[i];
        if (sums[r]) fail("%s: range %u of %u values", k->isa, r, count);
    }
}

static void check_running_sums(const struct kernels *k, unsigned count) {
    uint32_t values[BLOCK_ROOM], out[BLOCK_ROOM];
    for (unsigned i = 0; i < BLOCK_ROOM; i++) values[i] = (uint32_t)random_u64();
    k->running_sums(values, count, out);
    for (uint32_t i = 0, sum = 0; i <= count; sum += values[i++])
        if (out[i] != sum) fail("%s: sum %u of %u", k->isa, i, count);
}

static void check_cap(const char *cap, const struct kernels *right) {
    struct error err;
    if ((kernels_choose(cap, &err) ? kernels : NULL) != right) fail("the cap %s", cap);
}

int main(void) {
    on_every_isa(check_unpack);
    on_every_isa(check_repeat);
    on_every_isa(check_unpack_bytes);
    on_every_isa(check_expand_and_compress);
    on_every_isa(check_mark_outside);
    on_every_isa(check_add_up_bytes);
    on_every_isa(check_look_up_bytes);
    on_every_isa(check_keep_members);
    on_every_isa(check_sum_ranges);
    on_every_isa(check_running_sums);
    for (unsigned isa = 0; kernels_supported(isa); isa++)
        check_cap(kernels_supported(isa)->isa, kernels_supported(isa));
    check_cap("sse9", NULL);
    for (unsigned isa = 0; kernels_supported(isa); isa++)
        printf("%s passes\n", kernels_supported(isa)->isa);
    return EXIT_SUCCESS;
}
