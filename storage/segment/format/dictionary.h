/* The dictionary of one dimension, such as `country`, in one segment: its distinct values,
 * sorted by their bytes. Rows hold a value's index, called its code. Since the values are
 * sorted, rows sort alike in every segment. The unknown value is the empty text. A large
 * dictionary also has an inverted index, from a code to the blocks of rows that hold it.
 *
 *   a page, for each 256 values: compressed (compress.h), each value after its varint size
 *   if indexed, a bitmap for each page: block × 256 + code % 256, where a block holds that code
 *
 * Its part of the summary:
 *
 *   varint   the number of values × 2, + 1 if indexed
 *   u32...   the offset of each page, then of each bitmap, then of their end
 *
 * A dictionary that is being read is safe from any thread. */
#pragma once

#include "storage/segment/format/bitmap.h"

enum { DICTIONARY_PAGE_VALUES = 256 };

struct dictionary {
    const struct checked_file *file;
    uint32_t count, pages;
    bool indexed;
    const uint8_t *offsets;
    _Atomic(struct text *) *decoded; /* by page, as they are needed */
    atomic_size_t *heap_bytes;       /* grows by what is decoded */
};

/* `file` and `heap_bytes` must be set. Bad bytes set `summary->failed`. */
bool dictionary_open(struct dictionary *dictionary, struct cursor *summary, struct error *err);
/* The same for a dimension that is younger than the segment: its one value is the unknown one. */
bool dictionary_open_unknown(struct dictionary *dictionary, struct error *err);
void dictionary_close(struct dictionary *dictionary);

/* The text lives until the dictionary is closed. */
bool dictionary_value(const struct dictionary *dictionary, uint32_t code, struct text *out,
                      struct error *err);

/* The bytes that hold the values. If two dictionaries have equal bytes, their codes mean the same.
 * It is only for one with a single page. */
bool dictionary_bytes(const struct dictionary *dictionary, struct text *out, struct error *err);

/* Appends all the values, which live as long. */
bool dictionary_list(const struct dictionary *dictionary, struct text_list *values,
                     struct error *err);

#define NO_CODE UINT32_MAX

/* Sets `code` to NO_CODE if the value isn't there. */
bool dictionary_find(const struct dictionary *dictionary, struct text value, uint32_t *code,
                     struct error *err);
/* Moves `code` on to the first value that isn't below `value`, or to the end, and says whether that
 * one is equal. It is quickest when there is little way to go. */
bool dictionary_seek(const struct dictionary *dictionary, struct text value, uint32_t *code,
                     bool *found, struct error *err);
/* Adds the blocks that hold `code` to `blocks`. The dictionary must be indexed. */
bool dictionary_blocks(const struct dictionary *dictionary, uint32_t code, roaring_bitmap_t *blocks,
                       struct error *err);

struct dictionary_writer {
    const struct text_list *values;
    roaring_bitmap_t **postings; /* by page; NULL unless indexed */
};

/* `values` must be sorted, and outlive the writer. */
bool dictionary_writer_init(struct dictionary_writer *writer, const struct text_list *values,
                            struct error *err);
/* Notes the codes of the rows from `first_row` on. */
void dictionary_writer_note(struct dictionary_writer *writer, uint32_t first_row,
                            const uint32_t *codes, size_t count);
bool dictionary_writer_finish(struct dictionary_writer *writer, struct checked_writer *output,
                              struct buffer *summary, struct error *err);
void dictionary_writer_free(struct dictionary_writer *writer);
