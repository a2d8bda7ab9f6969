/* Decodes all of a segment's rows, in key order, a block at a time. It is for jobs that need
 * every row, such as merges; queries scan the packed columns instead. For one thread at a time. */
#pragma once

#include "storage/model/rows.h"
#include "storage/segment/segment.h"

struct reader {
    struct segment *segment;
    struct open_segment *opened;
    uint32_t next_block, entry;
    struct directory_page page;
};

/* `reader` must be zeroed; reader_close is then safe whatever happens. */
bool reader_open(struct reader *reader, struct segment *segment, struct error *err);
void reader_close(struct reader *reader);

static inline bool reader_done(const struct reader *reader) {
    return reader->next_block == reader->opened->table.blocks;
}

/* Appends the next block's rows, whose codes are places in the dictionaries of `opened`. They
 * are confirmed (segment.h), so the caller may use them at once. */
bool reader_next(struct reader *reader, struct rows *rows, struct error *err);
