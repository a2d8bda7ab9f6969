/* The time range of a request, from its `from`, `to` and `last`. */
#pragma once

#include "query/plan/buckets.h"

/* Each has `data` NULL if it was not given. */
struct range_words {
    struct text from, to, last;
    bool must_be_exact; /* a fraction of a second is refused, not rounded away */
};

/* Widened to whole seconds. Fails with ERR_INVALID. */
bool range_parse(struct range_words words, const struct zone *zone, int64_t now, struct span *range,
                 struct error *err);
