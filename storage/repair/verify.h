/* Checks a data directory that no server has open, and can repair it. */
#pragma once

#include "storage/durable/quarantine.h"

struct verify_options {
    struct fs *fs;
    const char *directory;
    bool repairs;
    void (*report)(void *context, const char *label, const char *message);
    void *context;
};

struct verdict {
    uint64_t segments, bytes;
    bool is_complete; /* a damaged log keeps the segments from being checked, but in a repair */
    unsigned faults;  /* all are repaired, if that was asked */
    unsigned faulty_copies; /* those of the faults that are in merged days, and so lose no row */
};

/* Fails if the check can't be finished, as when the manifest or the catalog is damaged. A repair
 * keeps each damaged file, and its findings, in DAMAGED_DIRECTORY; without one, nothing is written.
 */
bool verify_directory(const struct verify_options *options, struct verdict *verdict,
                      struct error *err);
