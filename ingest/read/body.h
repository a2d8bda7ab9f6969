/* Turns a request body that is wholly in memory into UTF-8 text: gunzips it, and decodes it.
 * decoder.h does the same for a file that arrives in pieces. */
#pragma once

#include "storage/base/buffer.h"

/* The size that `body` should have once it is gunzipped. For gzip that is only a guess, since the
 * size is the sender's word, and covers only the last member. */
size_t body_likely_size(struct text body);
/* Gunzips `body` and makes it UTF-8, as encoding.h does. If that changes it, it then lies in
 * `room`, which the caller frees. Fails with ERR_BAD_BODY, or with ERR_BODY_TOO_LARGE if it unpacks
 * to more than `limit`. */
bool body_unpack(struct text *body, const char *encoding, size_t limit, struct buffer *room,
                 struct error *err);
