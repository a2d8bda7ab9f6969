/* Turns bytes into UTF-8 as they arrive, with iconv. */
#pragma once

#include "storage/base/buffer.h"

#include <iconv.h>

enum { ENCODING_SNIFF_BYTES = 4 };

/* Starts as {0}, which is for text that is UTF-8 already. */
struct transcoder {
    const char *encoding; /* NULL if there is nothing to do */
    iconv_t converter;
};

/* Fails with ERR_INVALID unless iconv knows the name. */
bool encoding_check(const char *encoding, struct error *err);

/* With no `encoding`, the text is UTF-8, unless `start` shows UTF-16: by a byte order mark, or by
 * the zeros in its first two characters. */
bool transcoder_open(struct transcoder *transcoder, const char *encoding, struct text start,
                     struct error *err);
/* Takes the whole characters off `in`, and appends them to `out`. With `is_last`, fails with
 * ERR_BAD_BODY if anything is left. What is no character comes out as a byte that isn't UTF-8, and
 * so rejects only a row that uses it. */
bool transcoder_run(struct transcoder *transcoder, struct text *in, bool is_last,
                    struct buffer *out, struct error *err);
void transcoder_close(struct transcoder *transcoder);
