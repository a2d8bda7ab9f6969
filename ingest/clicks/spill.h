/* Records filed by hash, in bounded memory: what doesn't fit goes to a temporary file. One thread
 * adds; once they are sealed, any number may read. */
#pragma once

#include "storage/base/buffer.h"

enum { MOST_BINS = 1024, LONGEST_BINNED = 4096 };

/* The first two must be set; the rest starts zeroed. */
struct spill {
    const char *directory; /* for the file */
    size_t sheaf_bytes;    /* about twice this is held at a time, and once after sealing */

    struct buffer loose; /* the records since the last sheaf, as they came */
    uint32_t loose_bytes[MOST_BINS];
    LIST(struct sheaf) sheaves;
    char *last_sheaf; /* which stays in memory */
    int file;
    uint64_t file_bytes;
};

bool spill_add(struct spill *spill, unsigned bin, struct text record, struct error *err);
bool spill_finish(struct spill *spill, struct error *err);

/* The record lasts until the call returns. False ends the reading. */
typedef bool record_visit(void *context, struct text record, struct error *err);
bool spill_read(const struct spill *spill, unsigned bin, record_visit *visit, void *context,
                struct error *err);
void spill_free(struct spill *spill);
