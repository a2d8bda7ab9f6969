/* The file `control` says how far the manifest and the log have got. An old copy of either is a
 * sound journal by itself, so only a second file can show that it has been put back.
 *
 *   0   "CRcf", and a u32 that is 1 while a process has the store open
 *   8   u64 × 4: the store's id, the manifest's commits, the log's number, and its size
 *   40  a u64 checksum of all that
 *
 * It is written over after each commit or append is durable, and synced only when the store is
 * opened or closed. So it may be behind after a power cut, but it is never ahead. No data depends
 * on it: if it is missing or damaged, a new one is written.
 *
 * Safe from any thread. */
#pragma once

#include "storage/base/fs.h"

#include <pthread.h>

#define CONTROL_FILE_NAME "control"

struct log_position {
    uint64_t number, bytes;
};

/* All zeros if nothing is known. */
struct control_state {
    bool in_use;
    uint64_t store_id, commits;
    struct log_position log;
};

/* {0} is a closed one, on which the notes do nothing. */
struct control_file {
    struct file file;
    pthread_mutex_t lock;
    struct control_state state;
};

bool control_file_read(struct fs *fs, const char *directory, struct control_state *out,
                       struct error *err);
/* Durably writes `state`, marked as in use. */
bool control_file_open(struct control_file *control, struct fs *fs, const char *directory,
                       struct control_state state, struct error *err);
/* With `as_if_crashed`, it stays marked as in use: the next start must expect unfinished files. */
void control_file_close(struct control_file *control, bool as_if_crashed);

/* A failure only leaves the file behind, so these report none. */
void control_file_note_commits(struct control_file *control, uint64_t commits);
void control_file_note_log(struct control_file *control, struct log_position log);
