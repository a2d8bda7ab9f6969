/* What click_world.c and click_checks.c share. */
#pragma once

#include "ingest/clicks/pipeline.h"
#include "tests/faults/click_world.h"

enum { FIRST_CLICK_DAY = 1728864000, CLICK_DAYS = 3 };

struct click_node {
    struct disk *disk;
    const char *directory;
    struct store *store;
    struct click_format format;
    struct collector collector;
    struct pipeline *pipeline;
};

/* Each is too long to be in a file by chance. */
static inline const char *click_ad_name(unsigned ad) {
    static const char *const names[CLICK_ADS] = {"plumb_hawk", "3917402865", "vexing-fog",
                                                 "6284095173"};
    return names[ad];
}
static inline const char *click_account_name(unsigned ad) {
    return ad < 2 ? "zinc-works" : "8051736249";
}

static inline bool erasure_takes(enum erasure erasure, unsigned ad) {
    return erasure == OF_FIRST_ACCOUNT ? ad < 2 : ad == 2;
}

/* Four hours, on three days. */
static inline int64_t click_minute_start(unsigned minute) {
    static const int64_t minutes[CLICK_MINUTES] = {600, 601, 1439, 1440, 2 * 1440 + 7};
    return FIRST_CLICK_DAY + minutes[minute] * 60;
}

/* Sets counts[ad][minute][measure] for the savings that are done, with the erased ads too. */
typedef uint64_t click_counts_table[CLICK_ADS][CLICK_MINUTES][BUILT_IN_MEASURES];
void click_model_count(const struct click_model *model, click_counts_table counts);
