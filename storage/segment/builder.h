/* Writes a new segment, in memory or to a file, from rows that come in sorted order. For one
 * thread at a time. format/open_segment.h has the layout. */
#pragma once

#include "storage/model/rows.h"
#include "storage/segment/segment.h"

struct builder;

struct build_options {
    struct segment_files *files;
    bool in_memory;
    enum tier tier;
    uint32_t partition;
    const struct text_list *values; /* sorted, for each dimension; must outlive the builder */
};

bool builder_start(const struct build_options *options, struct builder **out, struct error *err);
/* The rows must follow those added before, with no key twice. */
bool builder_add(struct builder *builder, const struct rows *rows, struct error *err);
/* Sets `out` to NULL if there were no rows. A file is synced, and disposable. */
bool builder_finish(struct builder *builder, struct segment **out, struct error *err);
/* Removes an unfinished file. Accepts NULL. */
void builder_free(struct builder *builder);
