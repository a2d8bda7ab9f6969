/* Splits a request's line and headers into their parts (RFC 9112). */
#pragma once

#include "storage/base/buffer.h"

struct header {
    struct text name, value;
};

/* Starts as {0}. The texts point into `bytes`, and each has a terminator. */
struct head {
    struct buffer bytes; /* as they were sent, up to and with the empty line */
    struct text method, path, query;
    bool is_http_1_0;
    LIST(struct header) headers;
};

/* Fills in the rest from `bytes`, which it changes. Fails with ERR_INVALID or ERR_NOMEM. The
 * message quotes nothing of the request. */
bool head_parse(struct head *head, struct error *err);
/* The value of the first header with that name, in any letter case, or NULL. */
const char *head_find(const struct head *head, const char *name);
/* Whether the client lets the connection be used for another request. */
bool head_keeps_alive(const struct head *head);
void head_free(struct head *head);
