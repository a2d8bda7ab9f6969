/* Finds the names of a CSV body's columns: in a header row, which may have title rows above it; in
 * the #Fields line of a web server's log; or in the rules, for a body that has no header. */
#pragma once

#include "ingest/parse/csv/csv.h"
#include "ingest/parse/spelling.h"

enum { MOST_LINES_TO_HEADER = 200 };

enum header_kind { HEADER_ROW, HEADER_OF_LOG, HEADER_GIVEN };

/* Leaves the names as the record that `csv` last read, with `csv` at the first row and with its
 * delimiter. Fails with ERR_BAD_BODY, and says which flags would help. */
bool csv_find_header(const struct input_rules *rules, struct text body, struct csv *csv,
                     enum header_kind *kind, struct error *err);
/* Sets the cells to the names in a #Fields line. */
bool csv_read_log_header(struct csv *csv, struct text line, struct error *err);

/* Whether rows with these columns have an ad and a time; or for profiles, an account and more. */
bool names_make_header(const struct input_rules *rules, const struct text_list *names);
/* Whether some text looks like a row of data, whatever its delimiter. */
bool looks_like_data(struct text text);
