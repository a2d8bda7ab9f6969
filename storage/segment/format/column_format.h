/* What column_encode.c and column_decode.c share. The layout is in column.h. */
#pragma once

#include "storage/segment/format/column.h"

enum { WIDTH_FIELD = 31, BASED = 1 << 5, REPEATS = 1 << 6, PATCHED = 1 << 7 };
enum { ANOTHER_LIMB = 0xFF, STEPS = 0xFF, STEP_MODULUS = 64 };

static inline size_t packed_size(unsigned count, unsigned width) { return (count * width + 7) / 8; }
