/* Writes the reply of a read route, as JSON or CSV, from sums that are already in order. The
 * names of a reply's fields are decided here. */
#pragma once

#include "http/api/read_request.h"
#include "query/result/sums.h"

struct answer {
    const struct read_request *request;
    const struct sums *sums;  /* in the order in which they are to be written */
    const char *subject_name; /* "ad", "account" or NULL */
    struct id subject;
};

void render_json(const struct answer *answer, struct buffer *out);
void render_csv(const struct answer *answer, struct buffer *out);
