/* The layout of a segment, and the parsed form that readers use. The summary at the end is the
 * segment's index: it says where everything else is, and is all that opening parses. These bytes
 * are the content of a checked file (checked_file.h):
 *
 *   "CRsg", u32 format version
 *   the table's blocks and directory (table.h)
 *   the same for its rollup by account (account_rollup.h), which may be empty
 *   each dimension's dictionary (dictionary.h)
 *   a bitmap of the ads, if the directory has several pages
 *   zeros, so that a kernel may read past the last column
 *   the summary:
 *     varint × 2   dimensions, measures
 *     the table's part, the rollup's, then each dictionary's
 *     varint × 2   the offset and size of the bitmap
 *
 * Safe from any thread. */
#pragma once

#include "storage/segment/format/dictionary.h"
#include "storage/segment/format/table.h"

#include <pthread.h>

#define SEGMENT_MAGIC "CRsg"
enum { SEGMENT_VERSION = 2 };

struct open_segment {
    struct checked_file file;
    struct table table, rollup;
    const uint8_t *rolled_up_accounts;
    struct dictionary dictionaries[MOST_DIMENSIONS];
    uint32_t ads_offset, ads_size;
    _Atomic(roaring_bitmap_t *) ads; /* read when first needed */
    atomic_size_t heap_bytes;
    /* For key_filter.c. */
    _Atomic uint64_t lookups;
    pthread_mutex_t keys_lock;
    _Atomic(struct key_filter *) keys;
};

/* `opened` must be zeroed, and not move; the file's name and bytes must outlive it. The caller
 * calls open_segment_free even after a failure. */
bool open_segment_init(struct open_segment *opened, const struct checked_file_options *file,
                       const struct schema *schema, struct error *err);
void open_segment_free(struct open_segment *opened);

/* The ads that have rows here, or NULL for a small segment, which keeps no such set. */
bool open_segment_ads(struct open_segment *opened, const roaring_bitmap_t **ads, struct error *err);

/* How many of the accounts in the rollup are below `account`. */
uint32_t open_segment_rolled_up_below(const struct open_segment *opened, uint32_t account);

/* In order, for i below `rollup.entries`. */
static inline uint32_t open_segment_rolled_up_account(const struct open_segment *opened,
                                                      uint32_t i) {
    return load_u32(opened->rolled_up_accounts + sizeof(uint32_t) * i);
}
