/* Splits CSV into records and cells, as RFC 4180 has it, with any delimiter and any line ends. */
#pragma once

#include "storage/base/memory.h"
#include "storage/base/text/text.h"

enum { MOST_COLUMNS = 4096 };
#define CSV_DELIMITERS ",;\t|"
/* It starts the header of a web server's log, whose names have spaces between them. */
#define LOG_HEADER_MARK "#Fields:"

struct csv {
    const char *at, *end;
    char delimiter;
    uint32_t line; /* of `at`, from 1 */

    /* The record last read; its texts last until the next. */
    struct text_list cells;
    const char *fault; /* why it could not be read; it is then one line, and has no cells */
    bool ran_out;      /* it met `end` inside quotes */
    struct arena unquoted;
};

static inline struct csv csv_over(struct text text, char delimiter) {
    return (struct csv){
        .at = text.data, .end = text.data + text.size, .delimiter = delimiter, .line = 1};
}

/* Takes a line off `rest`, and its LF, CRLF or CR. */
struct text csv_take_line(struct text *rest);
/* The delimiter that a first line such as "sep=;" names, or 0. */
char csv_declared_delimiter(struct text text);

/* The one of CSV_DELIMITERS that the line has most of. */
char csv_likeliest_delimiter(struct text line);
/* What is between the cells of a web server's log: a tab, if its first row has one, or a space. */
char csv_log_delimiter(struct text rows);

/* Reads a record, and steps past its line end. Fails only with ERR_NOMEM. */
bool csv_next(struct csv *csv, struct error *err);
/* How many of the record's cells aren't empty. One that could not be read counts as one cell. */
size_t csv_filled_cells(const struct csv *csv);
void csv_free(struct csv *csv);
