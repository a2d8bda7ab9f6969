/* What a run is staged with, and where its windows lie. Plain data, whose texts are borrowed. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/time/zone.h"
#include "storage/model/tier.h"

enum run_kind { RUN_FINAL, RUN_CORRECTION, RUN_KINDS };
enum { LONGEST_RUN_ID = 64, LONGEST_RULES = 1024 };

const char *run_kind_name(enum run_kind kind);

struct run_spec {
    struct text id;
    enum run_kind kind;
    enum tier grain;
    struct span range;
    struct text rules;  /* `data` is NULL for none */
    struct text cutoff; /* of a correction (replay_cutoff.h), or empty; it makes no spec differ */

    /* For a run of local days; otherwise empty. Its midnights are kept with it, so that no update
     * of the zone can move them: a u64 for each end of the range, and of each day that isn't 24
     * hours long. */
    struct text zone, midnights;
};

bool is_run_id(struct text id);
/* Makes it a run of that zone's days. Its range must be set, and its `midnights` then lie in
 * `room`. Fails with ERR_INVALID unless the range lies on midnights. */
bool run_spec_set_zone(struct run_spec *spec, struct text name, const struct zone *zone,
                       struct buffer *room, struct error *err);
/* Fails with ERR_INVALID unless the id is well spelled and the range lies on whole windows. */
bool run_spec_check(const struct run_spec *spec, struct error *err);
bool run_spec_equal(const struct run_spec *a, const struct run_spec *b);

/* The tier of its rows. A local day fits no coarser tier, so its row lies at its first minute. */
static inline enum tier run_tier(const struct run_spec *spec) {
    return spec->zone.size ? TIER_MINUTE : spec->grain;
}

static inline struct text run_zone_name(const struct run_spec *spec) {
    return spec->zone.size ? spec->zone : TEXT("UTC");
}

/* The window that holds `instant`. Outside the range, local days count as 24 hours. */
struct span run_window_at(const struct run_spec *spec, int64_t instant);
/* The whole windows within `span`, which may be none. */
struct span run_windows_within(const struct run_spec *spec, struct span span);
/* The day that holds `instant`: a local one if it has a zone, and otherwise UTC's. */
struct span run_day_at(const struct run_spec *spec, int64_t instant);
