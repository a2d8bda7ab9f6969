/* Sorts rows by all their keys, and makes one row of those whose keys are equal. */
#pragma once

#include "storage/model/rows.h"

enum combine { COMBINE_LARGEST, COMBINE_SUM };

/* Working memory, kept between sorts. Starts as {0}. */
struct sorter {
    size_t capacity;
    uint64_t *memory;
};

/* A failure leaves the rows as they were. */
bool sort_rows(struct sorter *sorter, struct rows *rows, enum combine combine, struct error *err);
void sorter_free(struct sorter *sorter);
