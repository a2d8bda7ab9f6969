/* Reads the columns of segments in format 1. Nothing writes them any more.
 *
 *   u8       bits 0-4: the width (31 stands for 32); bit 5: BASED; 6: REPEATS; 7: PATCHED
 *   varint   if BASED: the base, which is added to each packed value
 *   u8, bits if REPEATS: the number of bits set; then a bit a row, set where its value differs
 *            from the row's before. Only the first value of each stretch is stored below.
 *   bits     the values, `width` bits each, lowest first, padded to a byte
 *   if PATCHED, for the values that don't fit:
 *     u8     how many
 *     u8     their width
 *     u8...  their places among the stored values
 *     bits   the values, whole
 *
 * A measure is cut into parts of 24 bits. Each is such a column, lowest first; the byte 0xFF before
 * a part says that another follows it.
 *
 * The byte 0xFF before a column of slots says that it holds the step from each to the next, modulo
 * 64, starting at 0. */
#pragma once

#include "storage/segment/format/column.h"

/* As column_parse. `format` is FORMAT_1_KEYS or FORMAT_1_MEASURE. */
void format_1_parse(struct column *column, struct cursor *in, unsigned count,
                    enum column_format format);

/* For column_decode and column_decode_limbs. */
void format_1_decode_keys(const struct column *column, uint32_t out[BLOCK_ROOM]);
void format_1_decode_limbs(const struct column *column, struct limbs *out);
