/* The outer layer of a segment: immutable content with a checksum for each 16 KiB page. A page is
 * verified when it is first read, so opening a large file costs little.
 *
 *   bytes    the content
 *   u64...   a checksum of each page of it, seeded with that page's number
 *   u32      the content's size
 *   u32      the offset of the summary (the content's own index), which runs to the content's end
 *   u64      the file checksum: that of everything after the content, up to here
 *
 * The manifest holds the file checksum too, so one whole file can't pass for another.
 *
 * If the disk fails or the file is cut short, mapped pages turn to zeros, even verified ones and
 * even in the middle of a read. So whatever is computed from the content counts only once
 * checked_file_confirm has passed afterwards.
 *
 * On a thread that must not block (blocking.h), reading, verifying and confirming fail with
 * ERR_WOULD_BLOCK unless the pages that they need are in RAM. Such a thread must not open a file.
 */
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
    uint64_t file_checksum;
    /* Copies on the heap, which can neither turn to zeros nor be paged out with the file. */
    struct text summary;
    const char *checksums;
    atomic_bool *verified;      /* by page */
    atomic_bool *has_bad_page;  /* one has failed its checksum */
    struct mapped_file *mapped; /* NULL if the bytes are on the heap */
    size_t heap_bytes;
};

struct checked_file_options {
    const char *name;
    struct text bytes;
    bool is_mapped; /* `bytes` is from fs_map */
    uint64_t file_checksum;
};

/* Verifies the trailer and the summary. The name and the bytes must outlive `file`. The caller
 * closes it even after a failure. */
bool checked_file_open(struct checked_file *file, const struct checked_file_options *options,
                       struct error *err);
void checked_file_close(struct checked_file *file);

/* Content [begin, end), verified. */
bool checked_file_read(const struct checked_file *file, uint64_t begin, uint64_t end,
                       struct text *out, struct error *err);

/* Checks every page, even those that passed before. */
bool checked_file_verify(const struct checked_file *file, struct error *err);

/* Whether all that has been read so far was really the file's. If not, it fails with ERR_CORRUPT,
 * now and ever after. */
bool checked_file_confirm(const struct checked_file *file, struct error *err);
/* Whether the mapping is known to have failed. Doesn't touch it. */
bool checked_file_has_failed(const struct checked_file *file);

/* Fails with ERR_CORRUPT, naming the file. */
#define checked_file_damaged(file, what, err)                                                      \
    error_set(err, ERR_CORRUPT, "%s is damaged: %s", (file)->name, what)
