/* Writes gzip, with ISA-L, which is twice as fast as libdeflate and several times as fast as zlib
 * (bench: clicks). */
#pragma once

#include "storage/base/buffer.h"

/* One gzip member that is written in parts. */
struct gzip;

/* The caller frees it with free(). NULL with ERR_NOMEM. */
struct gzip *gzip_create(struct error *err);
/* Appends to `out` all that a reader needs to get `plain` back. */
bool gzip_add(struct gzip *gzip, struct text plain, bool is_last, struct buffer *out,
              struct error *err);

/* Appends a whole member. */
bool gzip_whole(struct text plain, struct buffer *out, struct error *err);
