/* Checks the clicks' files in a data directory that no server has open, and can repair them. */
#pragma once

#include "storage/base/fs/fs.h"

struct click_check {
    struct fs *fs;
    const char *directory;
    void (*report)(void *context, const char *label, const char *message);
    /* NULL unless it is to repair. It keeps a copy of a damaged file, which may be missing. */
    bool (*set_aside)(struct fs *fs, const char *directory, const char *path, struct error *err);
    void *context;

    unsigned faults;     /* that a repair mends */
    unsigned in_archive; /* that it can't: files of the archive that are damaged or missing */
};

/* Checks the click log, the spool, and the archive if that has its usual place. A repair keeps
 * every whole record, so only the clicks in the damaged ones are lost. */
bool clicks_verify(struct click_check *check, struct error *err);
