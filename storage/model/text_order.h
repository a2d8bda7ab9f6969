/* Sorts texts by their bytes, as text_compare does. It is a radix sort that fetches seven bytes of
 * a text at a time, and several times as fast as qsort on a large dictionary (bench: dimension). */
#pragma once

#include "storage/base/text/text.h"

struct ordered_text {
    uint32_t number; /* in the list of texts; the caller sets only this */
    bool is_repeat;  /* it is equal to the one before it */
    uint64_t key;
};

bool text_order(const struct text_list *texts, struct ordered_text *items, size_t count,
                struct error *err);
