/* The shape of a row: the bytes around its values. A producer writes every row alike, so once a
 * parser has read
 *
 *   {"ad":7,"country":"US","valid":3}
 *
 * the next line is most likely `{"ad":`, digits, `,"country":"`, plain text, `","valid":`, digits
 * and `}`. A line that is can be read with no grammar and no record, in JSON or in CSV
 * (bench: ingest). Any other line is left to the parser, so a shape never changes an outcome. */
#pragma once

#include "ingest/parse/record.h"

/* Bytes that must be there. The first 16 are compared as two masked words. */
struct glue {
    uint64_t words[2], masks[2];
    struct text text;
};

struct shape_step {
    struct glue lead; /* what precedes the value */
    unsigned field;
    bool is_digits; /* the value is a whole number, rather than plain text */
};

/* Starts as {0}, but for the delimiter. It points into the row that it was learnt from. */
struct shape {
    char delimiter; /* of CSV; 0 for JSON */
    unsigned count; /* of steps; 0 while there is no shape */
    struct shape_step steps[INPUT_WATERMARK];
    struct glue ending; /* with the line end */
    size_t line_end_size;
    uint32_t present; /* a bit for the field of each step */
    size_t reach;     /* matching a row reads no more bytes than this */
    size_t batch_row; /* the row that it was learnt from, which has the other fields' values */
    uint64_t misses;  /* rows that the parser has read since the last that fitted */
};

/* How far past the start of a value a reader may look. */
enum { SHAPE_VALUE_REACH = LONGEST_VALUE + 16 };

/* Passes a record to the recorder, as recorder_add does, and may learn its shape. The body goes on
 * to `end`. */
bool shape_add_record(struct shape *shape, struct recorder *recorder, const struct record *record,
                      struct row_source source, const char *end, struct error *err);

static inline bool shape_read_rows(struct shape *shape, struct recorder *recorder,
                                   struct shaped_lines *lines, struct error *err) {
    if (!shape->count) return true;
    const uint32_t first = lines->line;
    const bool ok = recorder->shaped_handler(recorder, shape, lines, err);
    if (lines->line != first) shape->misses = 0;
    return ok;
}

static inline bool glue_is_at(const struct glue *glue, const char *at) {
    enum { IN_WORDS = sizeof glue->words };
    return !(((load_u64(at) ^ glue->words[0]) & glue->masks[0]) |
             ((load_u64(at + 8) ^ glue->words[1]) & glue->masks[1])) &&
           (glue->text.size <= IN_WORDS ||
            bytes_equal(at + IN_WORDS, glue->text.data + IN_WORDS, glue->text.size - IN_WORDS));
}
