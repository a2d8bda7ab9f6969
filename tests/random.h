#pragma once

#include "storage/base/numbers.h"

#include <stdio.h>
#include <stdlib.h>

/* SEED in the environment changes the random cases. */
static inline uint64_t random_u64(void) {
    static uint64_t counter;
    if (!counter) {
        const char *seed = getenv("SEED");
        printf("SEED=%s\n", seed ? seed : "1");
        counter = mix_bits(strtoull(seed ? seed : "1", NULL, 10)) | 1;
    }
    return mix_bits(mix_bits(counter += 2));
}

static inline uint32_t random_below(uint64_t bound) { return (uint32_t)(random_u64() % bound); }
/* A number of up to `bits` bits. */
static inline uint64_t random_bits(unsigned bits) { return bits ? random_u64() >> (64 - bits) : 0; }
