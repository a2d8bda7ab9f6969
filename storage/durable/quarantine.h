/* Sets files aside instead of deleting them. They go to the folder `damaged` of the data directory,
 * each under a name that isn't taken, and the store never reads them again. */
#pragma once

#include "storage/base/fs/fs.h"

#define DAMAGED_DIRECTORY "damaged"

bool quarantine_write(struct fs *fs, const char *directory, const char *name, struct text bytes,
                      struct error *err);
/* Both pass over a file that is missing. */
bool quarantine_copy(struct fs *fs, const char *directory, const char *path, struct error *err);
/* The new name is durable; the old one may come back until its directory is synced. */
bool quarantine_move(struct fs *fs, const char *directory, const char *path, struct error *err);

/* Whether a file is set aside whose whole name matches a pattern such as "log-*". */
bool quarantine_has(struct fs *fs, const char *directory, const char *pattern, bool *found,
                    struct error *err);
