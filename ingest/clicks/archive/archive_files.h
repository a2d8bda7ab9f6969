/* The files of the archive: gzipped JSON Lines, in a folder for each hour of the clicks' own time.
 *
 *   2026-10-27/10/clicks-1793095392-8f3a0c5d19b27e64.jsonl.gz
 *
 * The name has the first arrival of the file's clicks, and the token of the log's file that they
 * came from. Each file is one gzip member, so that one which is cut short is noticed. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/fs/fs.h"

struct archive_root {
    struct fs *fs;
    struct path path;
};

struct path archive_day_path(const struct archive_root *root, int64_t day);
struct path archive_file_path(const struct archive_root *root, int64_t hour, int64_t arrival,
                              uint64_t token);

/* Durably puts the file in place, in one step. Its folder must exist. `draft_suffix` tells apart
 * the unfinished files of writers that may work at once. */
bool archive_file_write(struct fs *fs, const char *path, const char *draft_suffix,
                        struct text lines, struct error *err);
/* Replaces the contents of `lines`. Fails with ERR_CORRUPT, naming the file. */
bool archive_file_read(struct fs *fs, const char *path, struct buffer *lines, struct error *err);

/* The arrival in the name of a file that the archiver has written; 0 for any other name. */
int64_t archive_file_arrival(struct text name);

/* Something in the folder of an hour. */
struct archived_file {
    const char *path, *name;
    bool is_data;    /* it is finished, and holds clicks, whoever wrote it */
    int64_t arrival; /* from its name; 0 unless it is one of ours */
};

typedef bool archived_file_visit(void *context, const struct archived_file *file,
                                 struct error *err);
bool archive_visit_day(const struct archive_root *root, int64_t day, archived_file_visit *visit,
                       void *context, struct error *err);

/* The days that have a folder, in order, as days since 1970. The caller frees the items. */
struct day_list {
    int64_t *items;
    size_t count, capacity;
};
bool archive_list_days(const struct archive_root *root, struct day_list *days, struct error *err);
bool archive_remove_day(const struct archive_root *root, int64_t day, struct error *err);
