/* Compresses a string of bytes with lz4. The stored form carries its own size:
 *
 *   varint  plain size × 2, + 1 if compressed
 *   bytes   one lz4 block, or the plain bytes where that is no larger */
#pragma once

#include "storage/base/buffer.h"

void compress_into(struct buffer *out, struct text plain);
/* The same for what isn't kept for long: about a fifth faster, and as much larger (bench: clicks).
 */
void compress_quickly_into(struct buffer *out, struct text plain);
/* Replaces the contents of `out`. Fails with ERR_CORRUPT or ERR_NOMEM. */
bool decompress_into(struct buffer *out, struct text stored, struct error *err);
