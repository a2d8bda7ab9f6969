/* Unpacks gzip as it arrives, one member or several. Zeros after a member are padding, as
 * tools that write whole blocks leave it. */
#pragma once

#include "storage/base/buffer.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GUNZIP_STEP_BYTES = 256 << 10 }; /* the room that each step needs in the output */

bool is_gzip(struct text bytes);

/* Starts as {0}. */
struct gunzip {
    z_stream stream;
    bool started, inside_member;
};

/* Takes bytes off `in` and appends what they hold to `out`, until `in` is used up or `out` holds
 * `enough`. Fails with ERR_BAD_BODY. */
bool gunzip_some(struct gunzip *gunzip, struct text *in, struct buffer *out, size_t enough,
                 struct error *err);
/* Fails with ERR_BAD_BODY unless the input so far was whole. */
bool gunzip_check_end(const struct gunzip *gunzip, struct error *err);
void gunzip_free(struct gunzip *gunzip);
