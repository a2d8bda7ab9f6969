/* The measures of up to 256 rows, or of as many sums: a column (column.h) for each.
 *
 * Most rows are one click, which is valid or else invalid. So the lowest byte of each `valid` is
 * stored with that of `invalid` added, modulo 256, and is then nearly always 1. In the same way, an
 * ad's sum of clicks is close to its number of rows, which may be subtracted from that byte
 * (bench: bytes on disk). */
#pragma once

#include "storage/model/schema.h"
#include "storage/segment/format/column.h"

/* The measures from `first` up to `end`. */
struct measure_range {
    unsigned first, end;
};

/* `row_counts` is NULL, or has what to subtract. */
void measures_encode(struct buffer *out, uint64_t values[MOST_MEASURES][BLOCK_VALUES],
                     unsigned measures, unsigned count, const uint32_t *row_counts);
/* Decodes each wanted measure m to out[m], and may use the others as room. `row_counts` is NULL
 * unless they were subtracted. */
void measures_decode(const struct column columns[MOST_MEASURES], struct measure_range wanted,
                     const struct column *row_counts, struct limbs out[MOST_MEASURES]);
