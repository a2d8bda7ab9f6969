/* What a client sends back to get the next page of a diff or an export. The server keeps nothing
 * between pages, so a token outlives a restart.
 *
 * It is hexadecimal text of the fingerprint (8 bytes), the carried sum (8 bytes), and the ids of
 * the position, each as text after its varint size. */
#pragma once

#include "query/reconcile/breakdown.h"

struct page_token {
    uint64_t fingerprint; /* of the breakdown's summary */
    uint64_t carried;     /* for an export: a checksum of the lines so far */
    struct breakdown_position position;
};

void page_token_write(const struct page_token *token, struct buffer *out);
/* Moves `breakdown` to where the token in `text` left off; its ids then live as long as `arena`.
 * If `text.data` is NULL, this is the first page. Fails with ERR_INVALID if `text` is no token, and
 * with ERR_CONFLICT if it was made for another fingerprint. */
bool page_token_resume(struct page_token *token, struct text text, uint64_t fingerprint,
                       struct breakdown *breakdown, struct arena *arena, struct error *err);
