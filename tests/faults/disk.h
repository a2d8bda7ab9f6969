/* A disk in memory, behind the `fs` seam, that knows what has been synced.
 *
 * After a power cut, each change that wasn't synced may be there or not, whatever its order, and a
 * write may be torn. That holds for a directory's entries too. A sync that fails forgets its
 * changes, as Linux does: they can still be read, but no later sync saves them. */
#pragma once

#include "storage/base/fs/fs.h"

struct disk;

struct disk_call {
    const char *name, *path; /* "sync", "write", ... */
    const char *previous;    /* what last left this file or directory unsynced; NULL if it isn't */
};

/* Sees each call before it happens, and returns 0, an errno value to fail it with, or DISK_SKIP to
 * have it succeed without effect. */
enum { DISK_SKIP = -1 };
typedef int disk_watcher(void *context, struct disk *disk, struct disk_call call);

struct disk *disk_create(void);
void disk_free(struct disk *disk);
struct fs *disk_fs(struct disk *disk);
void disk_watch(struct disk *disk, disk_watcher *watcher, void *context);

typedef void disk_file_visitor(void *context, const char *path, struct text bytes);
/* Visits each file under a directory, unseen by the watcher. */
void disk_each_file(const struct disk *disk, const char *directory, disk_file_visitor *visit,
                    void *context);

/* What the next process would find if this one were killed: all is there, but no more is synced. */
struct disk *disk_after_kill(const struct disk *disk);
struct disk *disk_after_power_cut(const struct disk *disk, uint64_t seed);
