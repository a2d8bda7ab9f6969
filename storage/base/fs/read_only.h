/* A view of another fs in which every change succeeds, and changes nothing. */
#pragma once

#include "storage/base/fs/fs.h"

struct read_only_fs {
    struct fs fs;
    struct fs *real;
};

struct read_only_fs fs_read_only(struct fs *real);
