/* A shelf for each tier: the files of the stream, or those of one run. Each rise is counted once by
 * the segments of any one tier together with the unfolded segments of the finer tiers. */
#pragma once

#include "storage/snapshot/level.h"

struct stack {
    struct shelf *tiers[TIER_COUNT];
};

struct stack stack_empty(void);
struct stack stack_hold(const struct stack *stack);
void stack_release(struct stack *stack);

/* Starts as {0}. */
struct stack_edit {
    struct shelf_edit tiers[TIER_COUNT];
};

/* As the shelf_edit functions, on the segment's tier. */
bool stack_edit_add(struct stack_edit *edit, struct segment *segment, bool folded,
                    struct error *err);
bool stack_edit_remove(struct stack_edit *edit, struct segment *segment, struct error *err);
bool stack_edit_set_folded(struct stack_edit *edit, struct segment *segment, bool folded,
                           struct error *err);
bool stack_edit_between(struct stack_edit *edit, const struct stack *from, const struct stack *to,
                        struct error *err);
bool stack_edit_is_empty(const struct stack_edit *edit);
void stack_edit_free(struct stack_edit *edit);

bool stack_apply(struct stack *stack, struct stack_edit *edit, struct error *err);
