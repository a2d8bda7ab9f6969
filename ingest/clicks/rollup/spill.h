/* Hash partitions of byte records that spill to disk. Records collect in memory up to a block's
 * size; the block is then sorted by partition and appended to a temporary file, so reading a
 * partition takes one stretch from each block. One thread adds; after spill_finish, any number may
 * read. */
#pragma once

#include "storage/base/buffer.h"

enum { MOST_PARTITIONS = 1024, LONGEST_SPILLED = 4096 };

/* The first two must be set; the rest starts zeroed. */
struct spill {
    const char *directory; /* for the file */
    size_t block_bytes;    /* about twice this is held at a time, and once after spill_finish */

    struct buffer unsorted; /* the records since the last block, as they came */
    uint32_t unsorted_bytes[MOST_PARTITIONS];
    LIST(struct block) blocks;
    char *last_block; /* which stays in memory */
    int file;
    uint64_t file_bytes;
};

bool spill_add(struct spill *spill, unsigned partition, struct text record, struct error *err);
bool spill_finish(struct spill *spill, struct error *err);

/* The record lasts until the call returns. False ends the reading. */
typedef bool record_visit(void *context, struct text record, struct error *err);
bool spill_read(const struct spill *spill, unsigned partition, record_visit *visit, void *context,
                struct error *err);
void spill_free(struct spill *spill);
