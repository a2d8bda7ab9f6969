/* One level for each tier: all the files of the stream, or of one run.
 *
 * Folding copies a segment's rises into the next tier, and marks the segment as folded. So to count
 * each rise once, read one tier's segments together with the unfolded segments of the finer tiers.
 */
#pragma once

#include "storage/snapshot/level.h"

struct levels {
    struct level *tiers[TIER_COUNT];
};

struct levels levels_empty(void);
struct levels levels_hold(const struct levels *levels);
void levels_release(struct levels *levels);

/* Starts as {0}. */
struct levels_edit {
    struct level_edit tiers[TIER_COUNT];
};

/* As the level_edit functions, on the segment's tier. */
bool levels_edit_add(struct levels_edit *edit, struct segment *segment, bool folded,
                     struct error *err);
bool levels_edit_remove(struct levels_edit *edit, struct segment *segment, struct error *err);
bool levels_edit_set_folded(struct levels_edit *edit, struct segment *segment, bool folded,
                            struct error *err);
bool levels_edit_between(struct levels_edit *edit, const struct levels *from,
                         const struct levels *to, struct error *err);
bool levels_edit_is_empty(const struct levels_edit *edit);
void levels_edit_free(struct levels_edit *edit);

bool levels_apply(struct levels *levels, struct levels_edit *edit, struct error *err);
