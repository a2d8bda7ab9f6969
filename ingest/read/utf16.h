/* Turns UTF-16 into UTF-8 as it arrives. */
#pragma once

#include "storage/base/buffer.h"

enum utf16_order { NOT_UTF16, UTF16_LITTLE, UTF16_BIG };
enum { UTF16_SNIFF_BYTES = 4 };

/* Judges by a byte order mark or, without one, by the zeros in the first two characters. */
enum utf16_order utf16_sniff(struct text start);
/* Takes the whole characters off `in`, and appends them to `out`. With `is_last`, fails with
 * ERR_BAD_BODY if anything is left. Half a surrogate pair comes out as bytes that aren't UTF-8, and
 * so rejects only a row that uses it. */
bool utf16_decode(enum utf16_order order, struct text *in, bool is_last, struct buffer *out,
                  struct error *err);
