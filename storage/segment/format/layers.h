/* A variable-length code for up to 256 bytes, which SIMD can decode.
 *
 * Real values are skewed: most counts are 1, and most devices are phones. So a first layer gives
 * every value a few bits, enough for the common ones, and marks the others as exceptions. A second
 * layer holds only those, and so on. For example, 1 1 1 4 1 1 0 1 becomes a layer with base 1 and
 * the bits 0 0 0 1 0 0 1 0, and then a layer that holds 4 and 0.
 *
 *   u8     bits 0-3: the width, up to 8; bit 4: another layer follows; bits 5-7: the base
 *   u8     if those bits say 7: the base
 *   bits   each value less the base, `width` bits each, lowest first, padded to a byte. If another
 *          layer follows, all ones marks an exception.
 *   if the width is 0 and another layer follows, the exceptions are listed instead:
 *     u8     how many
 *     u8...  their places
 *
 * The number of values isn't stored; the reader knows it. A first byte whose low four bits are 9 or
 * more is never written, so a caller may give it a meaning. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/kernels/kernels.h"

/* The encoder never takes more than a plain layer would, but it may write past its end. */
enum { LAYERS_ROOM = BYTES_ROOM };

/* `count` is from 1 to BLOCK_VALUES. Returns the end of what it has written. */
uint8_t *layers_encode(uint8_t *out, const uint8_t values[BYTES_ROOM], unsigned count);
/* Bad bytes set `in->failed`, and leave any values in `out`. PACKED_OVERREAD bytes after the
 * cursor's end must be readable. */
void layers_decode(struct cursor *in, unsigned count, uint8_t out[BYTES_ROOM]);

static inline size_t packed_size(unsigned count, unsigned width) { return (count * width + 7) / 8; }
