/* Writes and reads the compressed bitmaps in a segment, in CRoaring's portable format. */
#pragma once

#include "storage/segment/format/checked_file.h"

#include <roaring/roaring.h>

void bitmap_encode(roaring_bitmap_t *bitmap, struct buffer *out);
/* From content [begin, end) of `file`. The caller frees it. */
bool bitmap_read(const struct checked_file *file, uint64_t begin, uint64_t end,
                 roaring_bitmap_t **out, struct error *err);
/* Accepts NULL, which older versions of CRoaring don't. */
void bitmap_free(const roaring_bitmap_t *bitmap);
