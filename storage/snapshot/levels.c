#include "storage/snapshot/levels.h"

struct stack stack_empty(void) {
    return (struct stack){{shelf_empty(), shelf_empty(), shelf_empty()}};
}

struct stack stack_hold(const struct stack *stack) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) shelf_hold(stack->tiers[tier]);
    return *stack;
}

void stack_release(struct stack *stack) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) shelf_release(stack->tiers[tier]);
    *stack = (struct stack){0};
}

bool stack_edit_add(struct stack_edit *edit, struct segment *segment, bool folded,
                    struct error *err) {
    return !segment || shelf_edit_add(&edit->tiers[segment->info.tier], segment, folded, err);
}

bool stack_edit_remove(struct stack_edit *edit, struct segment *segment, struct error *err) {
    return shelf_edit_remove(&edit->tiers[segment->info.tier], segment, err);
}

bool stack_edit_set_folded(struct stack_edit *edit, struct segment *segment, bool folded,
                           struct error *err) {
    return stack_edit_remove(edit, segment, err) &&
           stack_edit_add(edit, segment_hold(segment), folded, err);
}

bool stack_edit_between(struct stack_edit *edit, const struct stack *from, const struct stack *to,
                        struct error *err) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (!shelf_edit_between(&edit->tiers[tier], from->tiers[tier], to->tiers[tier], err))
            return false;
    return true;
}

bool stack_edit_is_empty(const struct stack_edit *edit) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (edit->tiers[tier].added.count || edit->tiers[tier].removed.count) return false;
    return true;
}

void stack_edit_free(struct stack_edit *edit) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) shelf_edit_free(&edit->tiers[tier]);
}

bool stack_apply(struct stack *stack, struct stack_edit *edit, struct error *err) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (!shelf_apply(&stack->tiers[tier], &edit->tiers[tier], err)) return false;
    return true;
}
