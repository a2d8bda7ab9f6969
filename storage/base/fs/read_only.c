#include "storage/base/fs/read_only.h"

enum { NO_FILE = -1 };

static struct fs *real_of(struct fs *fs) { return ((struct read_only_fs *)fs)->real; }

static int map(struct fs *fs, const char *path, struct text *bytes) {
    return real_of(fs)->map(real_of(fs), path, bytes);
}

static void unmap(struct fs *fs, struct text bytes) { real_of(fs)->unmap(real_of(fs), bytes); }

static int list(struct fs *fs, const char *path, fs_visit *visit, void *context) {
    return real_of(fs)->list(real_of(fs), path, visit, context);
}

static int lock(struct fs *fs, const char *path, int *handle) {
    return real_of(fs)->lock(real_of(fs), path, handle);
}

static void unlock(struct fs *fs, int handle) {
    if (handle != NO_FILE) real_of(fs)->close(real_of(fs), handle);
}

static int skip_open(struct fs *fs, const char *path, enum fs_mode mode, int *handle) {
    (void)fs, (void)path, (void)mode;
    *handle = NO_FILE;
    return 0;
}

static int skip_write(struct fs *fs, int handle, uint64_t offset, struct text bytes) {
    (void)fs, (void)handle, (void)offset, (void)bytes;
    return 0;
}

static int skip_truncate(struct fs *fs, int handle, uint64_t size) {
    (void)fs, (void)handle, (void)size;
    return 0;
}

static int skip_sync(struct fs *fs, int handle) {
    (void)fs, (void)handle;
    return 0;
}

static int skip_rename(struct fs *fs, const char *from, const char *to) {
    (void)fs, (void)from, (void)to;
    return 0;
}

static int skip_path(struct fs *fs, const char *path) {
    (void)fs, (void)path;
    return 0;
}

struct read_only_fs fs_read_only(struct fs *real) {
    const struct fs fs = {.open = skip_open,
                          .write = skip_write,
                          .truncate = skip_truncate,
                          .sync = skip_sync,
                          .close = unlock,
                          .map = map,
                          .unmap = unmap,
                          .rename = skip_rename,
                          .remove = skip_path,
                          .make_directory = skip_path,
                          .sync_directory = skip_path,
                          .list = list,
                          .lock = lock};
    return (struct read_only_fs){fs, real};
}
