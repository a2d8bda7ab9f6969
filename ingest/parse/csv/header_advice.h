/* Says why a CSV body can't be read as it stands: which fields it lacks, which columns it has, and
 * all the flags that it seems to need, so that one more try is enough. */
#pragma once

#include "ingest/parse/csv/csv.h"
#include "ingest/parse/spelling.h"

/* For a body with no usable header. Always fails, with ERR_BAD_BODY or ERR_NOMEM. */
bool advise_on_header(const struct input_rules *rules, struct text body, struct error *err);

/* A report becomes final figures, so doubts are settled first. Fails with ERR_BAD_BODY if a measure
 * seems to be in a column that nothing maps, or the report names a time zone and none was given.
 * `header` has just read the header of `body`. */
bool check_report_header(const struct input_rules *rules, struct text body,
                         const struct csv *header, struct error *err);

/* Fails with ERR_BAD_BODY, for a setting that maps `field` to a column that isn't among `names`. */
bool refuse_mapping(struct text field, struct text column, const struct text_list *names,
                    struct error *err);
