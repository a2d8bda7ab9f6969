/* Checks a data directory that no server has open, and can repair it. */
#pragma once

#include "storage/aside.h"
#include "storage/store.h"

enum finding_kind {
    FOUND_DAMAGE,
    FOUND_LOSS, /* what a repair loses, or would */
    FOUND_REPAIRED,
};

struct verify_order {
    struct fs *fs;
    const char *directory;
    bool repairs;
    void (*report)(void *context, enum finding_kind kind, const char *message);
    void *context;
};

struct verdict {
    uint64_t segments, bytes;
    unsigned faults; /* all are repaired, if that was asked */
};

/* Fails if the check can't be finished, as when the manifest or the catalog is damaged. A repair
 * keeps each damaged file in DAMAGED_DIRECTORY. */
bool verify_directory(const struct verify_order *order, struct verdict *verdict, struct error *err);
