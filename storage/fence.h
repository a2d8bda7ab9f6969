/* Keeps the topic's older records from undoing a correction. A correction notes where the topic
 * ended when it was staged, and rows from before there have no effect on its range.
 *
 * A fence is a u64, the topic's generation, and a u64 end offset for each partition. Offsets say
 * nothing about another generation of the topic, so there the records' timestamps decide. */
#pragma once

#include "storage/batch.h"
#include "storage/run_list.h"

void fence_encode(uint64_t generation, const int64_t *ends, size_t count, struct buffer *out);

/* Sets the flag of each row of a batch from the topic that a committed correction has replaced. */
void fence_flag_rows(const struct run_list *runs, const struct batch *batch, uint8_t *flags);
