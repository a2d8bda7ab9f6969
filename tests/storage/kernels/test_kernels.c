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

static void check_keep_members(const struct kernels *k, unsigned count) {
    const struct bits set = random_rows(BLOCK_VALUES), before = random_rows(count);
    struct bits after = before;
    uint32_t values[BLOCK_ROOM];
    for (unsigned i = 0; i < BLOCK_ROOM; i++) values[i] = (uint32_t)random_u64();
    k->keep_members(values, count, &set, &after);
    for (unsigned i = 0; i < BLOCK_VALUES; i++)
        if (bits_has(&after, i) != (bits_has(&before, i) && bits_has(&set, values[i] % 256)))
            fail("%s: row %u of %u", k->isa, i, count);
}

static void check_running_sums(const struct kernels *k, unsigned count) {
    const struct bits rows = random_rows(count);
    uint32_t values[BLOCK_ROOM], out[BLOCK_ROOM], sum = 0;
    for (unsigned i = 0; i < BLOCK_ROOM; i++) values[i] = (uint32_t)random_u64();
    k->running_sums(values, count, &rows, out);
    for (unsigned i = 0; i <= count; i++) {
        if (out[i] != sum) fail("%s: sum %u of %u", k->isa, i, count);
        if (i < count && bits_has(&rows, i)) sum += values[i];
    }
    if (k->sum(values, count, &rows) != sum) fail("%s: the sum of %u", k->isa, count);
}

static void check_cap(const char *cap, const struct kernels *right) {
    struct error err;
    if ((kernels_choose(cap, &err) ? kernels : NULL) != right) fail("the cap %s", cap);
}

int main(void) {
    on_every_isa(check_unpack);
    on_every_isa(check_repeat);
    on_every_isa(check_keep_members);
    on_every_isa(check_running_sums);
    for (unsigned isa = 0; kernels_supported(isa); isa++)
        check_cap(kernels_supported(isa)->isa, kernels_supported(isa));
    check_cap("sse9", NULL);
    for (unsigned isa = 0; kernels_supported(isa); isa++)
        printf("%s passes\n", kernels_supported(isa)->isa);
    return EXIT_SUCCESS;
}
