/* Says why a CSV body has no usable header: which fields it lacks, which columns it has, and the
 * flags that would map the likeliest. The guesses are only ever advice, and never applied. */
#pragma once

#include "ingest/parse/spelling.h"

/* Always fails, with ERR_BAD_BODY or ERR_NOMEM. */
bool advise_on_header(const struct input_rules *rules, struct text body, struct error *err);

/* Fails with ERR_BAD_BODY, for a setting that maps `field` to a column that isn't among `names`. */
bool refuse_mapping(struct text field, struct text column, const struct text_list *names,
                    struct error *err);
