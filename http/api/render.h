/* Writes a query's result as JSON or CSV. */
#pragma once

#include "query/result/result.h"

struct answer {
    const struct schema *schema;
    const struct query *query;
    const struct result *result;
    const char *subject_name; /* "ad", "account" or NULL */
    struct id subject;
};

void render_json(const struct answer *answer, struct buffer *out);
void render_csv(const struct answer *answer, struct buffer *out);
