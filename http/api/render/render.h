/* Writes the reply of a read route, as JSON or CSV, from a report. */
#pragma once

#include "http/api/request/read_request.h"

struct answer {
    const struct read_request *request;
    const struct report *report;
    struct text subject_name; /* if names are asked for; `data` is NULL if it has none */
};

/* With a list of rows, or of columns, as the request says. */
void render_json(const struct answer *answer, struct buffer *out);
void render_csv(const struct answer *answer, struct buffer *out);
