/* Guesses which columns of a CSV body hold the fields that no column is named for, from their names
 * and their first values. A guess may stop an import, and goes into the message (header_advice.h),
 * but it never decides how a row is read. */
#pragma once

#include "ingest/parse/csv/sample.h"
#include "ingest/parse/spelling.h"

enum { NO_GUESS = -1 };

struct column_guesses {
    uint32_t given;            /* the fields that the header and the rules have already */
    int columns[INPUT_FIELDS]; /* where each field is, or seems to be; or NO_GUESS */
    uint32_t unmapped;         /* the fields whose column needs a --field */
    int clock;                 /* the column to join to a time that is only a date, or NO_GUESS */
    bool has_only_dates;       /* its times have no time of day, as in a report by day */
    bool has_count; /* some column counts clicks, so a row is a total and not one click */
};

struct column_guesses guess_columns(const struct input_rules *rules, const struct sample *sample);
