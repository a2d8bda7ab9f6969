/* Keeps the topic's older records from undoing a correction. A correction notes where the topic
 * ended when it was staged, and rows from before there have no effect on its range.
 *
 * A replay cutoff is a u64, the topic's generation, and a u64 end offset for each partition.
 * Offsets say nothing about another generation of the topic, so there the records' timestamps
 * decide. */
#pragma once

#include "storage/snapshot/run_list.h"

/* A replay cutoff is begun, and then given each partition's end in order. */
void replay_cutoff_begin(uint64_t generation, struct buffer *out);
void replay_cutoff_add_end(int64_t end, struct buffer *out);

/* Sets `offset` to where a partition of that generation ended when `run` was staged. Returns false
 * if the run has no replay cutoff for the generation. */
bool replay_cutoff_offset(const struct run *run, uint64_t generation, uint32_t partition,
                          int64_t *offset);
