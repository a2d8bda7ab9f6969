/* A file of filler that keeps a little disk space in reserve. Dropping old data means appending to
 * the manifest first, so on a full disk retention deletes this file to make room for that. */
#pragma once

#include "storage/base/fs/fs.h"

#include <pthread.h>

/* The first three must be set. */
struct reserve {
    struct fs *fs;
    const char *directory;
    pthread_mutex_t lock;
    bool is_laid;
};

/* Does nothing if it is there, or there is no room. */
void reserve_lay(struct reserve *reserve);
/* Does so only if `failure` was a full disk, and returns whether it was. */
bool reserve_give_up(struct reserve *reserve, const struct error *failure);
