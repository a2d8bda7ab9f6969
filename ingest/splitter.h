/* Cuts a file of any size, as it arrives, into parts that can each be sent as a body. */
#pragma once

#include "ingest/body.h"

/* Starts as {0}. */
struct splitter {
    struct buffer pending; /* the caller appends the file's bytes here */
    enum body_format format;
    uint64_t lines_before; /* `pending` */
    struct buffer header;  /* of a CSV file */
    bool past_first_element, past_array_end, in_skipped_line;
};

/* The body is the three texts in a row. It lasts until the splitter changes. */
struct part {
    struct text opening, rows, closing;
    size_t taken; /* of the pending bytes; 0 if they hold no whole row */
    bool ends_array;
    bool opens_with_reject; /* the server will reject line 1, which is not the file's */
    LIST(uint32_t) element_lines;
};

enum cut { CUT_FULL, CUT_PAUSED /* nothing more is coming for now */, CUT_AT_END };

/* Finds the next part: the whole rows among the first `most_bytes`. `part` starts as {0}, and may
 * be used again. Fails with ERR_BAD_BODY. */
bool splitter_cut(struct splitter *splitter, size_t most_bytes, enum cut cut, struct part *part,
                  struct error *err);
/* The file's line for one that the server gave for `part`. */
uint64_t splitter_file_line(const struct splitter *splitter, const struct part *part,
                            uint64_t line);
/* Moves on, past a part that has been dealt with. */
void splitter_drop(struct splitter *splitter, const struct part *part);
/* Drops the next line, however long. False in a JSON array, whose rows aren't lines. */
bool splitter_skip_line(struct splitter *splitter);
/* Fails with ERR_BAD_BODY if the file ended in the middle of something. */
bool splitter_check_end(const struct splitter *splitter, struct error *err);
void splitter_free(struct splitter *splitter);
