/* Finds keys in a segment: how a write learns what is stored already. */
#pragma once

#include "storage/rows.h"
#include "storage/segment/segment.h"

/* Lowers each row's measures by what `segment` holds under the same key, but not below 0. Once
 * that is done for every segment of their partition, totals have become rises.
 *
 * The rows are sorted and distinct, and their codes are places in `values`. */
bool lookup_subtract(struct segment *segment, struct rows *rows, const struct text_list *values,
                     struct error *err);
