/* What every unit test includes. */
#pragma once

#include "storage/base/fs.h"
#include "storage/base/numbers.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

/* cmocka.h needs the headers above. */
#include <cmocka.h>

/* For calls that should succeed: `must(f(..., &err))`. */
static struct error err;

static inline void must_at(bool ok, const char *call, int line) {
    if (ok) return;
    fail_msg("line %d: %s: %s", line, call, err.message);
    abort();
}

#define must(call) must_at(call, #call, __LINE__)
#define TEST(name) static void name(__attribute__((unused)) void **state)

/* SEED in the environment changes the random cases. */
static inline uint64_t random_u64(void) {
    static uint64_t counter;
    if (!counter) {
        const char *seed = getenv("SEED");
        print_message("SEED=%s\n", seed ? seed : "1");
        counter = mix_bits(strtoull(seed ? seed : "1", NULL, 10)) | 1;
    }
    return mix_bits(mix_bits(counter += 2));
}

static inline uint32_t random_below(uint64_t bound) { return (uint32_t)(random_u64() % bound); }
/* A number of up to `bits` bits. */
static inline uint64_t random_bits(unsigned bits) { return bits ? random_u64() >> (64 - bits) : 0; }

static inline struct path scratch_directory(void) {
    struct path path = path_format("/tmp/clickroll-test-XXXXXX");
    must(mkdtemp(path.text) != NULL);
    return path;
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline void remove_tree(const char *path) {
    must(nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
}
