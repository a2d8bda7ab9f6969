/* Splits CSV into records and cells, as RFC 4180 has it, with LF or CRLF line ends. */
#pragma once

#include "storage/base/text.h"

struct csv {
    const char *at, *end;
    uint32_t line; /* of `at`, from 1 */

    /* The record last read; its texts last until the next. */
    struct text_list cells;
    const char *fault; /* why it could not be read; it is then one line, and has no cells */
    bool ran_out;      /* it met `end` inside quotes */
    struct arena unquoted;
};

static inline struct csv csv_over(struct text text) {
    return (struct csv){.at = text.data, .end = text.data + text.size, .line = 1};
}

/* Reads a record, and steps past its line end. Fails only with ERR_NOMEM. */
bool csv_next(struct csv *csv, struct error *err);
/* Whether the record was read, and has only empty cells. */
bool csv_is_blank(const struct csv *csv);
void csv_free(struct csv *csv);
