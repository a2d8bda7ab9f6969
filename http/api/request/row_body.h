/* What the routes that take rows or clicks share: their parameters, unpacking the body within the
 * server's memory, and listing the rejects. */
#pragma once

#include "http/api/request/parameters.h"
#include "http/api/route.h"
#include "ingest/parse/record.h"
#include "ingest/parse/settings.h"

/* Set `rules`; the rest starts zeroed. The caller calls row_body_close even after a failure. */
struct row_body {
    struct input_rules rules;
    struct parameters parameters;
    struct text text; /* plain UTF-8 */

    struct input_settings settings;
    struct buffer room;
    size_t weight; /* its share of the loads' budget */
};

/* Takes the parameters on how rows are read; the caller must have parsed them, and taken its own.
 * Then it unpacks the body. Fails with ERR_WOULD_BLOCK if that is too large for a small write. */
bool row_body_open(struct row_body *body, const struct call *call, struct error *err);
void row_body_close(struct row_body *body, const struct call *call);

/* For the reject log. */
struct origin {
    char text[128];
};
struct origin origin_of(const struct call *call);

/* The members `accepted`, `raised`, `rejected`, `ignored` and `errors`. */
void json_add_outcome(struct buffer *out, const struct recorder *recorder);
/* The member `errors`. */
void json_add_rejects(struct buffer *out, struct batch *batch);
/* If any row was rejected: the member `error`, and the status 422. */
void reply_rows_rejected(struct exchange *exchange, size_t accepted, size_t rejected,
                         bool only_checked);
