/* The file system as a table of functions. Storage reaches all its files through it, so that a
 * test can substitute one that fails any call, or loses what wasn't synced. */
#pragma once

#include "storage/base/text/text.h"

#include <limits.h>

enum fs_mode { FS_CREATE /* empty, replacing any other */, FS_UPDATE /* it must exist */ };

typedef void fs_visit(void *context, const char *name);

/* Every call returns 0 or an errno value, and is safe from any thread. */
struct fs {
    int (*open)(struct fs *fs, const char *path, enum fs_mode mode, int *handle);
    int (*write)(struct fs *fs, int handle, uint64_t offset, struct text bytes);
    int (*truncate)(struct fs *fs, int handle, uint64_t size);
    int (*sync)(struct fs *fs, int handle);
    void (*close)(struct fs *fs, int handle);
    /* A whole file, read-only. The mapping holds no descriptor. */
    int (*map)(struct fs *fs, const char *path, struct text *bytes);
    void (*unmap)(struct fs *fs, struct text bytes);
    int (*rename)(struct fs *fs, const char *from, const char *to);
    int (*remove)(struct fs *fs, const char *path);
    int (*make_directory)(struct fs *fs, const char *path);
    int (*sync_directory)(struct fs *fs, const char *path);
    int (*list)(struct fs *fs, const char *path, fs_visit *visit, void *context);
    /* Holds a directory until the handle is closed; EWOULDBLOCK if another holds it. */
    int (*lock)(struct fs *fs, const char *path, int *handle);
};

/* The operating system's. */
struct fs *fs_system(void);

/* What follows wraps the table, and names the path in each error. */

struct path {
    char text[PATH_MAX];
};

/* A path that doesn't fit comes back empty, which no call accepts. */
struct path path_format(const char *format, ...) PRINTF_LIKE(1);
struct path path_parent(const char *path);

/* A file open for writing. {0} is a closed one. */
struct file {
    struct fs *fs;
    int handle;
    struct path path;
};

bool file_open(struct file *file, struct fs *fs, const char *path, enum fs_mode mode,
               struct error *err);
bool file_write(struct file *file, uint64_t offset, struct text bytes, struct error *err);
bool file_truncate(struct file *file, uint64_t size, struct error *err);
bool file_sync(struct file *file, struct error *err);
bool file_rename(struct file *file, const char *to, struct error *err);
void file_close(struct file *file);
/* Closes and removes a file whose writing failed. */
void file_discard(struct file *file);

/* Fails with ERR_NOT_FOUND if there is no such file. The caller calls fs->unmap. */
bool fs_map(struct fs *fs, const char *path, struct text *bytes, struct error *err);
/* A whole file, synced; its name is not. */
bool fs_write_file(struct fs *fs, const char *path, struct text bytes, struct error *err);
bool fs_rename(struct fs *fs, const char *from, const char *to, struct error *err);
/* Makes what is missing of `path`, durably. */
bool fs_make_directories(struct fs *fs, const char *path, struct error *err);
bool fs_sync_directory(struct fs *fs, const char *path, struct error *err);
bool fs_list(struct fs *fs, const char *path, fs_visit *visit, void *context, struct error *err);
/* The names in a directory, in order. Starts as {0}. */
struct names {
    struct text_list list; /* each has a terminator */
    struct arena texts;
    bool out_of_memory;
};

/* What isn't a directory, or isn't there, has no names. The caller calls names_free even after a
 * failure. */
bool fs_names(struct fs *fs, const char *path, struct names *out, struct error *err);
void names_free(struct names *names);
/* It is no failure if the file is gone already. */
bool fs_remove(struct fs *fs, const char *path, struct error *err);
/* The copy is synced, but its name is not. Adds its size to `bytes`. */
bool fs_copy_file(struct fs *fs, const char *from, const char *to, uint64_t *bytes,
                  struct error *err);
/* Sets `found` to whether the directory has an entry of that name. */
bool fs_has(struct fs *fs, const char *path, struct text name, bool *found, struct error *err);
