/* Immutable bytes under checksums, each checked when its bytes are first read.
 *
 *   bytes    the content
 *   u64...   a checksum of each 16 KiB of it, seeded with that page's number
 *   u32      the content's size
 *   u32      the offset of the summary, which runs to the content's end
 *   u64      the seal: a checksum of everything after the content, up to here
 *
 * The manifest holds the seal too, so one whole file can't pass for another. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/fs/fs.h"

#include <stdatomic.h>

enum { SEALED_PAGE_BYTES = 16 << 10 };

/* Starts as {0}. With `file` open, the bytes go there as they come; else they gather in
 * `pending`. */
struct sealer {
    struct buffer pending; /* the caller appends content here */
    struct buffer checksums;
    uint64_t written;
    struct file file;
};

static inline uint32_t sealer_offset(const struct sealer *sealer) {
    return (uint32_t)(sealer->written + sealer->pending.size);
}

/* Writes out what has gathered, if there is a file and it is worth a call. */
bool sealer_spill(struct sealer *sealer, struct error *err);
/* Appends the trailer. A file is then complete and synced. */
bool sealer_finish(struct sealer *sealer, uint32_t summary_offset, uint64_t *seal,
                   struct error *err);
/* Removes the file if it is still open. */
void sealer_free(struct sealer *sealer);

/* Safe from any thread. */
struct sealed {
    const char *name; /* for messages */
    struct text content;
    const char *checksums;
    atomic_bool *verified; /* by page */
};

/* `bytes` and `name` must outlive `sealed`. Sets `summary` to its verified bytes. */
bool sealed_open(struct sealed *sealed, const char *name, struct text bytes, uint64_t seal,
                 struct text *summary, struct error *err);
void sealed_close(struct sealed *sealed);

/* Content [begin, end), verified. */
bool sealed_read(const struct sealed *sealed, uint64_t begin, uint64_t end, struct text *out,
                 struct error *err);

/* Checks every page, even those that passed before. */
bool sealed_verify(const struct sealed *sealed, struct error *err);

/* Fails with ERR_CORRUPT, naming the file. */
#define sealed_damaged(sealed, what, err)                                                          \
    error_set(err, ERR_CORRUPT, "%s is damaged: %s", (sealed)->name, what)
