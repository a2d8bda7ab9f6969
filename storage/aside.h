/* Keeps a copy of a damaged file in the data directory's `damaged`, under a name that isn't taken.
 */
#pragma once

#include "storage/base/fs.h"

#define DAMAGED_DIRECTORY "damaged"

/* A file that is missing is passed over. */
bool aside_copy(struct fs *fs, const char *directory, const char *path, struct error *err);
/* The same, and then removes the file. */
bool aside_move(struct fs *fs, const char *directory, const char *path, struct error *err);
