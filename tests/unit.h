/* What every unit test includes. */
#pragma once

#include "storage/base/fs/fs.h"
#include "storage/base/numbers.h"
#include "tests/random.h"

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
