/* The file `control` says how far the manifest and the log have got. An old copy of either is a
 * sound journal by itself, so only a second file can show that it has been put back.
 *
 *   0   "CRcf", and a u32 format version
 *   8   u64 × 6: the fields of struct control_state, in order
 *   56  a u64 checksum of all that
 *
 * It is written over after each commit or append is durable, and synced only when the store is
 * opened or closed. So it may be behind after a power cut, but it is never ahead. No data depends
 * on it: if it is missing or damaged, a new one is written.
 *
 * Safe from any thread. */
#pragma once

#include "storage/base/fs/fs.h"

#include <pthread.h>

#define CONTROL_FILE_NAME "control"

struct log_position {
    uint64_t number, bytes;
};

/* In seconds; 0 before there is one. */
struct stream_time {
    int64_t newest_minute, watermark;
};

/* All zeros if nothing is known. */
struct control_state {
    uint64_t store_id, commits; /* as in the manifest's stamp */
    struct log_position log;
    struct stream_time arrived; /* see arrivals.h */
};

/* {0} is a closed one, on which the notes do nothing. */
struct control_file {
    struct file file;
    pthread_mutex_t lock;
    struct control_state state;
};

bool control_file_read(struct fs *fs, const char *directory, struct control_state *out,
                       struct error *err);
/* Durably writes `state`. */
bool control_file_open(struct control_file *control, struct fs *fs, const char *directory,
                       struct control_state state, struct error *err);
void control_file_close(struct control_file *control);

/* A failure only leaves the file behind, so these report none. */
void control_file_note_commits(struct control_file *control, uint64_t commits);
void control_file_note_log(struct control_file *control, struct log_position log);
void control_file_note_arrivals(struct control_file *control, struct stream_time arrived);
