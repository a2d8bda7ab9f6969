/* A file that only takes up room. Dropping old data means adding to the manifest first, so on a
 * full disk retention gives this up. */
#pragma once

#include "storage/base/fs.h"

/* For one thread at a time. The first two must be set. */
struct reserve {
    struct fs *fs;
    const char *directory;
    bool is_laid;
};

/* Does nothing if it is there, or there is no room. */
void reserve_lay(struct reserve *reserve);
void reserve_give_up(struct reserve *reserve);
