/* A set of time ranges (spans), kept sorted. Spans that overlap or touch are merged. */
#pragma once

#include "storage/base/memory.h"
#include "storage/base/time/calendar.h"

/* Starts as {0}. The owner frees `items`. */
struct span_set {
    struct span *items;
    size_t count, capacity;
};

/* An empty span changes nothing. A failure leaves the set as it was. */
bool span_set_add(struct span_set *set, struct span span, struct error *err);
bool span_set_remove(struct span_set *set, struct span span, struct error *err);
bool span_set_add_all(struct span_set *set, const struct span_set *more, struct error *err);

bool span_set_remove_all(struct span_set *set, const struct span_set *less, struct error *err);
/* The first of the set's spans that overlaps `span`, or NULL. */
const struct span *span_set_overlap(const struct span_set *set, struct span span);
