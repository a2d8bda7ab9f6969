/* What the server knows of its archive, in the file `archived` beside the click log. That is a
 * journal with one record, and is replaced whole. The record is varints: the first three fields
 * below, the number of days, and each day's fields in order. */
#pragma once

#include "storage/base/fs/journal.h"

#define ARCHIVE_STATE_NAME "archived"
#define ARCHIVE_STATE_KIND "CRar"

struct archived_day {
    int64_t day;   /* since 1970 */
    int64_t files; /* that the archiver has written for it; so a missing one is noticed */
    int64_t unshortened_since; /* the first arrival of a file that may have whole addresses, or 0 */
    int64_t finalized_files,
        finalized_at; /* when the server last made it final by itself; 0 if never */
};

/* Starts as {0}. */
struct archive_state {
    uint64_t last_log_file; /* all its clicks are archived, and those of the files before it */
    uint64_t erasures;      /* how many the catalog had when the archive was last cleared */
    int64_t first_kept_day; /* retention has removed clicks of the days before it */
    LIST(struct archived_day) days; /* in order */
};

/* A state that was never written is empty. The caller calls archive_state_free even after a
 * failure. */
bool archive_state_read(struct fs *fs, const char *directory, struct archive_state *state,
                        struct error *err);
bool archive_state_write(struct fs *fs, const char *directory, const struct archive_state *state,
                         struct error *err);
bool archive_state_copy(struct archive_state *to, const struct archive_state *from,
                        struct error *err);
void archive_state_free(struct archive_state *state);

/* NULL if there is none. */
struct archived_day *archive_state_find(const struct archive_state *state, int64_t day);
/* Adds it if need be. NULL with ERR_NOMEM. */
struct archived_day *archive_state_add(struct archive_state *state, int64_t day, struct error *err);
