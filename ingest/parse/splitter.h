/* Cuts a file of any size, as it arrives, into parts that end on a row boundary and can each be
 * parsed alone: a part of a CSV file repeats the header, and a part of a JSON array gets its own
 * brackets. It also maps a part's line numbers back to the file's. */
#pragma once

#include "ingest/parse/body_rows.h"
#include "ingest/read/input.h"

struct file_place {
    uint64_t lines_before;
    bool past_first_element, past_array_end;
};

/* Only the server knows what its config calls the fields. So it is shown the first line of a CSV
 * file, then two, and so on, until it finds a header there. The judge fails with ERR_BAD_BODY if it
 * doesn't. */
typedef bool header_judge(void *context, struct text lines, struct error *err);

/* The first three must be set; the rest starts zeroed. */
struct splitter {
    header_judge *judge;
    void *context;
    bool has_no_header;

    struct buffer pending;   /* the caller appends the file's bytes here */
    struct file_place place; /* of those */
    enum body_format format;
    struct buffer header; /* of a CSV file, with what is above it */
    char delimiter;
    bool in_skipped_line;
};

/* Starts as {0}, and may be used again. It must not outlive its splitter. */
struct part {
    struct buffer bytes;     /* taken from the file */
    struct file_place place; /* of those */

    struct text opening, rows, closing; /* the body is these in a row */
    LIST(uint32_t) element_lines;
};

/* Takes the next part: the whole rows among the first `most_bytes`, or no bytes if there are none.
 * Fails with ERR_BAD_BODY. */
bool splitter_take(struct splitter *splitter, size_t most_bytes, enum cut cut, struct part *part,
                   struct error *err);
/* Undoes the last take that isn't undone yet. */
bool splitter_put_back(struct splitter *splitter, struct part *part, struct error *err);
/* Drops the next line, however long. False in a JSON array, whose rows aren't lines. */
bool splitter_skip_line(struct splitter *splitter);
/* Fails with ERR_BAD_BODY if the file ended in the middle of something. */
bool splitter_check_end(const struct splitter *splitter, struct error *err);
void splitter_free(struct splitter *splitter);

/* How many line ends the text has, whether LF, CRLF or CR. */
uint64_t count_lines(struct text text);

/* Makes it a part of no bytes, at that place. */
void part_clear(struct part *part, struct file_place place);
/* The file's line for one that the server gave for `part`. */
uint64_t part_file_line(const struct part *part, uint64_t line);
void part_free(struct part *part);
