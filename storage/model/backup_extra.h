/* Lets the layers above the store add files of their own to a backup. */
#pragma once

#include "storage/base/error.h"

#include <stdint.h>

/* `copy` is called once the store's files are in `directory`. It syncs what it writes there, and
 * adds the size to `bytes`. */
struct backup_extra {
    bool (*copy)(void *context, const char *directory, uint64_t *bytes, struct error *err);
    void *context;
};
