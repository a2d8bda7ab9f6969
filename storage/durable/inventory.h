/* At start-up, compares the directory of segments with the segments that the manifest names. */
#pragma once

#include "storage/snapshot/snapshot.h"

struct inventory_options {
    struct fs *fs;
    const char *directory; /* the data directory */
    struct segment_files *files;
};

/* Logs each segment whose file is missing, and marks it as damaged. Files that the manifest doesn't
 * name are set aside (quarantine.h): a crash leaves such files, but so does copying an older
 * directory over this one. No segment may be created before this has run. */
bool inventory_take(const struct inventory_options *options, const struct snapshot *snapshot,
                    struct error *err);
