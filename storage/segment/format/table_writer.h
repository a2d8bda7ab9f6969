/* Encodes sorted rows as a table's blocks and directory; table.h has the layout. Adding rows
 * reports no error: a failure is remembered, and table_writer_finish returns it. */
#pragma once

#include "storage/model/rows.h"
#include "storage/segment/format/table.h"

struct table_writer {
    unsigned dimensions, measures;
    uint32_t rows, entries;
    struct ad_key last_key;
    struct buffer *blocks;
    uint32_t block_bytes;
    struct buffer block_offsets, pages, page_records;

    /* The block and the page that are filling. */
    uint32_t keys[1 + MOST_DIMENSIONS][BLOCK_VALUES];
    uint64_t values[MOST_MEASURES][BLOCK_VALUES];
    struct directory_page page;
    uint64_t sums[MOST_MEASURES][BLOCK_VALUES], peaks[MOST_MEASURES][BLOCK_VALUES];
    /* Of the last row's entry, so far, and in that row's slot. */
    uint32_t last_slot;
    struct running_sums {
        uint64_t sum, peak, in_slot;
    } running[MOST_MEASURES];
};

/* `writer` must be zeroed. Blocks are appended to `blocks` as they fill; the caller may drain
 * it. */
void table_writer_init(struct table_writer *writer, const struct rows *shape,
                       struct buffer *blocks);
/* The rows must follow those added before, with no key twice. */
void table_writer_add(struct table_writer *writer, const struct rows *rows);
/* Ends the last block. */
void table_writer_end_blocks(struct table_writer *writer);
/* The blocks must be the last thing in `output`: the directory is put after them, and the table's
 * part of the summary in `summary`. */
bool table_writer_finish(struct table_writer *writer, struct checked_writer *output,
                         struct buffer *summary, struct error *err);
void table_writer_free(struct table_writer *writer);
