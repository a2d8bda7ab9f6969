/* The click log: a queue on disk between the collector, which appends to it, and those who read it
 * in order. The counter and the archiver read a server's log; the producer reads a spool, which is
 * another log of the same kind.
 *
 * It is a series of numbered journals (log_files.h) of records (record.h). Only the last is ever
 * appended to, and a closed one never changes. The last is never removed, since it carries the
 * numbering and the checkpoints on. Nothing is on disk until the first click. Safe from any thread.
 */
#pragma once

#include "ingest/clicks/log/log_files.h"
#include "ingest/clicks/log/record.h"
#include "storage/base/threads/pool.h"

/* Where a record starts or ends. An offset of 0 is the start of the file. */
struct log_place {
    uint64_t file, offset;
};

struct click_log_options {
    struct fs *fs;
    const char *directory;
    uint64_t least_number; /* for the next file that it makes */
    struct pool *pool;     /* for click_log_submit; may be NULL */
    /* It is called after each append, and each close of a file. It may be NULL. */
    void (*on_growth)(void *context);
    void *context;
};

struct click_log;

/* Closes the file that was open, and cuts off a torn end. Fails with ERR_CORRUPT if that file is
 * damaged. */
bool click_log_open(const struct click_log_options *options, struct click_log **out,
                    struct error *err);
/* No call may be under way. Accepts NULL. */
void click_log_close(struct click_log *log);

const struct click_key *click_log_key(const struct click_log *log);

/* Clicks on their way to a log or a topic. They are saved all together or not at all. Starts as
 * {0}, and its owner frees the entries. */
struct saving {
    struct buffer entries;
    size_t count;
    /* For one that is submitted: called once, on another thread. `failure` is NULL if they are
     * saved. */
    void (*on_done)(struct saving *saving, const struct error *failure);

    /* The rest is the log's. */
    struct saving *next;
    struct error *outcome;
    bool is_done;
};

/* Returns once the clicks are synced. Small savings share a sync, and a large one holds them up
 * only for a moment. */
bool click_log_save(struct click_log *log, struct saving *saving, struct error *err);
/* The same for a small saving, without waiting. */
void click_log_submit(struct click_log *log, struct saving *saving);
/* The same as click_log_save, in one record with a trailer. It adds that to the entries. */
bool click_log_save_with_trailer(struct click_log *log, struct saving *saving,
                                 struct trailer trailer, struct error *err);
/* Copies those of the last trailer. */
bool click_log_checkpoints(struct click_log *log, struct buffer *out, struct error *err);

/* Closes the open file, if it has had a record for that long. */
bool click_log_roll(struct click_log *log, int64_t age_ms, struct error *err);
/* Durably removes the files before that one. */
bool click_log_drop_before(struct click_log *log, uint64_t number, struct error *err);
/* Closes the open file, and copies the key and the closed files to another directory, where they
 * are a log of their own. */
bool click_log_copy(struct click_log *log, const char *directory, uint64_t *bytes,
                    struct error *err);

struct log_extent {
    uint64_t first_file; /* or the next to be made, if there is none */
    uint64_t open_file;  /* the same; all before it are closed */
    uint64_t bytes; /* from the place that was asked about to the end, without the files' headers */
    bool has_files;
};

struct log_extent click_log_extent(struct click_log *log, struct log_place from);

/* Reads one file, as far as it was synced when the reader was opened. */
struct log_reader {
    struct journal_reader journal;
    struct log_file file;
    bool is_closed;
};

/* A file that is still to be made has no records. One that is gone is ERR_CORRUPT. The caller calls
 * log_reader_close even after a failure. */
bool log_reader_open(struct log_reader *reader, struct click_log *log, struct log_place from,
                     struct error *err);
void log_reader_close(struct log_reader *reader);

static inline bool log_reader_has_more(const struct log_reader *reader) {
    return reader->journal.offset < reader->journal.end;
}
/* Replaces the contents of `record`. Fails with ERR_CORRUPT, naming the file. */
bool log_reader_next(struct log_reader *reader, struct buffer *record, struct error *err);
/* Of the next record, which may be in the next file. */
struct log_place log_reader_place(const struct log_reader *reader);
