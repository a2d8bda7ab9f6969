/* An append-only file of checksummed records: the log, the manifest and the catalog are each one,
 * and so is each file of the click log.
 *
 *   0   4 bytes that name the kind, u32 format version, u64 checksum of those 8 bytes
 *   16  two marks, each a u64 size and its u64 checksum
 *   48  records: u64 checksum of the rest, seeded with the record's offset; u32 size; that many
 *       compressed bytes (base/compress.h)
 *
 * An append writes the record, syncs, and then writes the new size to one of the marks in turn. A
 * mark therefore never runs ahead of the disk: a bad record below it is damage, and one above it is
 * the torn end of an append that nobody was told had happened.
 *
 * For one thread at a time. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/fs/fs.h"

enum { JOURNAL_HEADER_BYTES = 48 };

/* {0} is a closed one. */
struct journal {
    struct file file;
    const char *kind;
    uint64_t size;
    uint64_t first_end; /* where its first record ended, when it was opened */
    uint64_t marked;    /* the larger mark, when it was opened */
    unsigned next_mark;
    bool broken; /* a failure left it unknown what the disk holds, so no more is appended */
};

/* Puts a new journal at `path` in one step, with `record` in it unless that is empty. */
bool journal_create(struct journal *journal, struct fs *fs, const char *path, const char *kind,
                    struct text record, struct error *err);
/* The same, in place of an open journal, which a failure leaves usable or `broken`. */
bool journal_replace(struct journal *journal, struct text record, struct error *err);

struct journal_visitor {
    bool (*visit)(void *context, struct cursor *record, struct error *err);
    void *context;
    uint64_t size; /* if not 0, the journal's true size, known from elsewhere */
};

/* Visits each record, cuts off what follows them, and syncs. ERR_NOT_FOUND if there is no file. */
bool journal_open(struct journal *journal, struct fs *fs, const char *path, const char *kind,
                  const struct journal_visitor *visitor, struct error *err);

/* Only visits the records. */
bool journal_read(struct fs *fs, const char *path, const char *kind,
                  const struct journal_visitor *visitor, struct error *err);
/* Whether every record is whole and the last is empty, whatever the header holds. */
bool journal_ends_in_empty_record(struct fs *fs, const char *path);
/* Puts in its place a journal of the whole records that it starts with, which may be none. */
bool journal_salvage(struct fs *fs, const char *path, const char *kind, struct error *err);
/* Fails if the journal is `broken`. */
bool journal_check(const struct journal *journal, struct error *err);
/* Durable on success. On failure the record is gone for good, unless the journal is `broken`. */
bool journal_append(struct journal *journal, struct text record, struct error *err);
/* The same for a record that has been through compress_into already. */
bool journal_append_compressed(struct journal *journal, struct text stored, struct error *err);
/* Tries again to take away the record whose append left the journal `broken`. */
bool journal_mend(struct journal *journal, struct error *err);
void journal_close(struct journal *journal);

/* Puts a file at `path` in one step, whose one record is `record`. */
bool journal_write_whole(struct fs *fs, const char *path, const char *kind, struct text record,
                         struct error *err);
/* Reads such a file. ERR_NOT_FOUND if there is none. */
bool journal_read_whole(struct fs *fs, const char *path, const char *kind, struct buffer *record,
                        struct error *err);

/* Reads a journal one record at a time, beside the thread that appends to it. */
struct journal_reader {
    struct fs *fs;
    struct path path;
    struct text bytes;
    uint64_t offset, end; /* it is done when they are equal */
};

/* `range` is of offsets at which records start or end. Its `from` may be 0 for the first record,
 * and its `to` 0 for the end of a journal that nobody appends to. The caller calls
 * journal_reader_close even after a failure. */
struct journal_range {
    uint64_t from, to;
};
bool journal_reader_open(struct journal_reader *reader, struct fs *fs, const char *path,
                         const char *kind, struct journal_range range, struct error *err);
/* Replaces the contents of `record`. Fails with ERR_CORRUPT, naming the file. */
bool journal_reader_next(struct journal_reader *reader, struct buffer *record, struct error *err);
void journal_reader_close(struct journal_reader *reader);

/* Puts in its place a journal with a record of zeros for each damaged stretch, so that every whole
 * record is kept, at its old offset. Only a large one between two damaged ones may go too. A
 * missing file becomes an empty journal. */
bool journal_patch(struct fs *fs, const char *path, const char *kind, struct error *err);
