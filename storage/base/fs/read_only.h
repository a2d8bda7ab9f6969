/* Wraps a file system so that reads pass through, while writes report success and do nothing.
 * Code that normally writes, such as opening a store, can then run without changing any file. */
#pragma once

#include "storage/base/fs/fs.h"

struct read_only_fs {
    struct fs fs;
    struct fs *real;
};

struct read_only_fs fs_read_only(struct fs *real);
