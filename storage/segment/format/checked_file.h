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

enum { CHECKED_PAGE_BYTES = 16 << 10 };

/* Starts as {0}. With `file` open, the bytes go there as they come; else they gather in
 * `pending`. */
struct checked_writer {
    struct buffer pending; /* the caller appends content here */
    struct buffer checksums;
    uint64_t written;
    struct file file;
};

static inline uint32_t checked_writer_offset(const struct checked_writer *output) {
    return (uint32_t)(output->written + output->pending.size);
}

/* Writes out what has gathered, if there is a file and it is worth a call. */
bool checked_writer_spill(struct checked_writer *output, struct error *err);
/* Appends the trailer. A file is then complete and synced. */
bool checked_writer_finish(struct checked_writer *output, uint32_t summary_offset,
                           uint64_t *file_checksum, struct error *err);
/* Removes the file if it is still open. */
void checked_writer_free(struct checked_writer *output);

/* Safe from any thread. */
struct checked_file {
    const char *name; /* for messages */
    struct text content;
    const char *checksums;
    atomic_bool *verified; /* by page */
};

/* `bytes` and `name` must outlive `sealed`. Sets `summary` to its verified bytes. */
bool checked_file_open(struct checked_file *file, const char *name, struct text bytes,
                       uint64_t file_checksum, struct text *summary, struct error *err);
void checked_file_close(struct checked_file *file);

/* Content [begin, end), verified. */
bool checked_file_read(const struct checked_file *file, uint64_t begin, uint64_t end,
                       struct text *out, struct error *err);

/* Checks every page, even those that passed before. */
bool checked_file_verify(const struct checked_file *file, struct error *err);

/* Fails with ERR_CORRUPT, naming the file. */
#define checked_file_damaged(file, what, err)                                                      \
    error_set(err, ERR_CORRUPT, "%s is damaged: %s", (file)->name, what)
