/* The newest rejected rows, in two journals: `rejects`, and the full one before it, `rejects.old`.
 * A record holds any number of these:
 *
 *   varint   0; format 1 lacks it, and the next two
 *   the row's account and its ad, each after its varint size; empty if they aren't known
 *   varint   the time, in seconds
 *   the origin, the code, the message and the row, each after its varint size
 *
 * Safe from any thread. */
#pragma once

#include "storage/base/fs/journal.h"
#include "storage/catalog/catalog.h"
#include "storage/model/batch.h"

#include <pthread.h>

enum { REJECT_FILE_BYTES = 16 << 20, LONGEST_LOGGED_ROW = 64 << 10 };

struct reject_log {
    struct fs *fs;
    const char *directory;
    const struct catalog *catalog; /* knows what is erased; set it before adding a reject */

    pthread_mutex_t lock;   /* guards what follows */
    struct journal journal; /* closed until there is something to add */
    size_t rows, bytes;     /* in it, unpacked */
};

void reject_log_init(struct reject_log *log, struct fs *fs, const char *directory);
void reject_log_close(struct reject_log *log);

/* Durably takes out the rejects of erased accounts and ads. */
bool reject_log_erase(struct reject_log *log, struct error *err);
/* Durably adds the batch's rejects. Of one that is for an erased account or ad, only the time, the
 * origin and the code are kept. */
bool reject_log_add(struct reject_log *log, struct batch *batch, struct error *err);

/* Reads one of its files through. */
bool reject_log_check_file(struct fs *fs, const char *path, struct error *err);

/* Reads at least the newest `count`, if there are so many. The caller frees `out`, even after a
 * failure. */
bool reject_log_read(struct reject_log *log, size_t count, struct logged_rejects *out,
                     struct error *err);
