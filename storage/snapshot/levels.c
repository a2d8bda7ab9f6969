#include "storage/snapshot/levels.h"

struct levels levels_empty(void) {
    return (struct levels){{level_empty(), level_empty(), level_empty()}};
}

struct levels levels_hold(const struct levels *levels) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) level_hold(levels->tiers[tier]);
    return *levels;
}

void levels_release(struct levels *levels) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) level_release(levels->tiers[tier]);
    *levels = (struct levels){0};
}

bool levels_edit_add(struct levels_edit *edit, struct segment *segment, bool folded,
                     struct error *err) {
    return !segment || level_edit_add(&edit->tiers[segment->info.tier], segment, folded, err);
}

bool levels_edit_remove(struct levels_edit *edit, struct segment *segment, struct error *err) {
    return level_edit_remove(&edit->tiers[segment->info.tier], segment, err);
}

bool levels_edit_set_folded(struct levels_edit *edit, struct segment *segment, bool folded,
                            struct error *err) {
    return levels_edit_remove(edit, segment, err) &&
           levels_edit_add(edit, segment_hold(segment), folded, err);
}

bool levels_edit_between(struct levels_edit *edit, const struct levels *from,
                         const struct levels *to, struct error *err) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (!level_edit_between(&edit->tiers[tier], from->tiers[tier], to->tiers[tier], err))
            return false;
    return true;
}

bool levels_edit_is_empty(const struct levels_edit *edit) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (edit->tiers[tier].added.count || edit->tiers[tier].removed.count) return false;
    return true;
}

void levels_edit_free(struct levels_edit *edit) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) level_edit_free(&edit->tiers[tier]);
}

bool levels_apply(struct levels *levels, struct levels_edit *edit, struct error *err) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (!level_apply(&levels->tiers[tier], &edit->tiers[tier], err)) return false;
    return true;
}
