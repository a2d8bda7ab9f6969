/* Which segments to merge next. Only segments of like size are merged, so a row is rewritten a
 * number of times that grows with the logarithm of its partition's size. */
#pragma once

#include "storage/shelf.h"

enum merge_urge {
    MERGE_WHEN_CROWDED, /* when there are many of a size */
    MERGE_WHEN_QUIET,   /* also when there are two, and nothing new has come for a while */
    MERGE_ALL,          /* whatever the sizes, down to one */
};

/* Fills `inputs`, which must be empty, with segments of one partition, or leaves it empty. Looks
 * from partition `*from` on, and moves that to the one it chose. */
bool merge_policy_choose(const struct shelf *shelf, enum merge_urge urge, uint32_t *from,
                         struct segment_list *inputs, struct error *err);

/* The most segments that any one partition has. */
size_t merge_policy_crowding(const struct shelf *shelf);
