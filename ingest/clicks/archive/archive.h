/* The archive: every accepted click, repeats included, in files that any tool can read
 * (archive_files.h). The archiver copies each closed file of the click log into it. The names and
 * the contents depend only on that file, so after a crash it writes just those that are missing,
 * and each click is in the archive once. Safe from any thread. */
#pragma once

#include "ingest/clicks/archive/archive_files.h"
#include "ingest/clicks/archive/archive_state.h"
#include "ingest/clicks/log/click_log.h"
#include "storage/base/threads/jobs.h"
#include "storage/base/threads/semaphore.h"

/* Set the first four, and call archive_open. Who waits for whom: the turn, then `lock`. */
struct archive {
    struct archive_root root;
    const char *state_directory;
    struct click_log *log;
    struct jobs *jobs;

    struct semaphore turn; /* for archiving a file, or changing the state */
    /* The first arrival in a file that was written since archive_begin_shortening. */
    int64_t earliest_added;
    struct buffer spare; /* kept while there is a backlog, since new memory is slow to touch */

    pthread_mutex_t lock; /* changing what follows takes the turn too; reading it, either */
    struct archive_state state;
    int64_t caught_up_at;
};

/* The caller calls archive_close even after a failure. */
bool archive_open(struct archive *archive, struct error *err);
void archive_close(struct archive *archive);

/* Archives the next file of the log, if that is closed. */
bool archive_step(struct archive *archive, bool *has_more, struct error *err);

struct archive_status {
    uint64_t next_log_file; /* it has no more use for those before */
    int64_t lag_seconds;    /* for how long a closed file has been waiting */
};

struct archive_status archive_status(struct archive *archive);
/* The caller frees the copy, even after a failure. */
bool archive_copy_state(struct archive *archive, struct archive_state *out, struct error *err);

/* Durably changes the state, as `change` does a copy of it. */
typedef bool archive_change(struct archive_state *state, const void *context, struct error *err);
bool archive_change_state(struct archive *archive, archive_change *change, const void *context,
                          struct error *err);

/* The archiver may add files while a day is shortened, and these two keep track of that. The first
 * returns the day's `unshortened_since`. The second takes the first arrival among the files that
 * were seen and left, or INT64_MAX. One day at a time. */
int64_t archive_begin_shortening(struct archive *archive, int64_t day);
bool archive_end_shortening(struct archive *archive, int64_t day, int64_t first_left,
                            struct error *err);
/* Removes the day's folder, between two of the archiver's steps. */
bool archive_drop_day(struct archive *archive, int64_t day, struct error *err);

/* Fails with ERR_CORRUPT if the day has fewer files than were written for it. */
bool archive_check_day(const struct archive_root *root, const struct archived_day *day,
                       struct error *err);
