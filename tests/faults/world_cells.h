/* What world_plan.c, world.c and world_check.c share: chiefly the times, keys and measures at which
 * the figures of the model lie in a store. */
#pragma once

#include "tests/faults/world.h"
#include "tests/faults/world_ids.h"

enum { FIRST_DAY = 1728864000, DAYS = 3, TIMES_A_DAY = TIMES / DAYS };
enum { MINUTES_KEPT = 22 * HOUR_SECONDS, HOURS_KEPT = 32 * HOUR_SECONDS };
enum { INDIAN_OFFSET = 330 * MINUTE_SECONDS, SYNCED_AT = FIRST_DAY + 7 * DAY_SECONDS };
enum { CELLS = ADS * TIMES * FIGURES, MEASURE_IMPRESSIONS = BUILT_IN_MEASURES };
static const char *const run_ids[RUNS] = {"a", "b", "c"};

static inline const struct zone *india(void) {
    static const struct zone *zone;
    struct error err;
    if (!zone) need(zone_find(TEXT("Asia/Kolkata"), &zone, &err), &err);
    return zone;
}

/* Two hours a day. India's midnight is at 18:30, with two minutes before it and one after. */
static inline int64_t start_of(unsigned time) {
    static const int64_t minutes[TIMES_A_DAY] = {3 * 60, 18 * 60 + 7, 18 * 60 + 20, 18 * 60 + 37};
    return FIRST_DAY + time / TIMES_A_DAY * DAY_SECONDS +
           minutes[time % TIMES_A_DAY] * MINUTE_SECONDS;
}

struct cell {
    unsigned ad, time;
    enum figure figure;
};

static inline struct cell cell_at(unsigned index) {
    return (struct cell){index / FIGURES / TIMES, index / FIGURES % TIMES, index % FIGURES};
}

static inline uint32_t value_in(const struct totals *totals, struct cell cell) {
    return totals->of[cell.ad][cell.time][cell.figure];
}

static inline struct text country_of(enum figure figure) {
    return figure == IN_DE ? TEXT("DE") : TEXT("US");
}
static inline struct text os_of(enum figure figure) {
    return figure == IN_US_WITH_OS ? TEXT("ios") : TEXT("");
}
static inline unsigned measure_of(enum figure figure) {
    return figure == IMPRESSIONS ? MEASURE_IMPRESSIONS : MEASURE_VALID;
}

static inline bool is_erased(struct store *store, enum id_kind kind, const char *name) {
    return catalog_find_erased(store_catalog(store), kind, text_of(name), &(uint32_t){0});
}

/* NULL if that day has none. */
const struct run_model *world_run_in_force(const struct model *model, unsigned day);
/* The digest that the run of a SYNC step gets in a store of its own. */
uint64_t world_digest_elsewhere(const struct step *step);
