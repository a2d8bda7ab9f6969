#include "storage/base/fs/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))

static int failure_of(int result) { return result < 0 ? errno : 0; }

static int system_open(UNUSED struct fs *fs, const char *path, enum fs_mode mode, int *handle) {
    *handle = open(path, O_WRONLY | O_CLOEXEC | (mode == FS_CREATE ? O_CREAT | O_TRUNC : 0), 0666);
    return failure_of(*handle);
}

static int system_write(UNUSED struct fs *fs, int handle, uint64_t offset, struct text bytes) {
    while (bytes.size) {
        ssize_t written = pwrite(handle, bytes.data, bytes.size, (off_t)offset);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return errno;
        bytes = text_after(bytes, (size_t)written);
        offset += (size_t)written;
    }
    return 0;
}

static int system_truncate(UNUSED struct fs *fs, int handle, uint64_t size) {
    return failure_of(ftruncate(handle, (off_t)size));
}

static int system_sync(UNUSED struct fs *fs, int handle) { return failure_of(fdatasync(handle)); }

static void system_close(UNUSED struct fs *fs, int handle) { close(handle); }

static int map_open_file(int handle, struct text *bytes) {
    struct stat status;
    if (fstat(handle, &status) < 0) return errno;
    if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    size_t size = (size_t)status.st_size;
    const void *data = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, handle, 0) : "";
    if (data == MAP_FAILED) return errno;
    *bytes = (struct text){data, size};
    return 0;
}

static int system_map(UNUSED struct fs *fs, const char *path, struct text *bytes) {
    int handle = open(path, O_RDONLY | O_CLOEXEC);
    if (handle < 0) return errno;
    int failure = map_open_file(handle, bytes);
    close(handle);
    return failure;
}

static void system_unmap(UNUSED struct fs *fs, struct text bytes) {
    if (bytes.size) munmap((void *)bytes.data, bytes.size);
}

static int system_rename(UNUSED struct fs *fs, const char *from, const char *to) {
    return failure_of(rename(from, to));
}

static int system_remove(UNUSED struct fs *fs, const char *path) {
    return failure_of(remove(path));
}

static int system_make_directory(UNUSED struct fs *fs, const char *path) {
    return failure_of(mkdir(path, 0777));
}

static int system_sync_directory(UNUSED struct fs *fs, const char *path) {
    int handle = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (handle < 0) return errno;
    int failure = failure_of(fsync(handle));
    close(handle);
    return failure;
}

static int system_list(UNUSED struct fs *fs, const char *path, fs_visit *visit, void *context) {
    DIR *directory = opendir(path);
    if (!directory) return errno;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) break;
        if (entry->d_name[0] != '.') visit(context, entry->d_name);
    }
    int failure = errno;
    closedir(directory);
    return failure;
}

static int system_lock(UNUSED struct fs *fs, const char *path, int *handle) {
    *handle = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*handle < 0) return errno;
    int failure = failure_of(flock(*handle, LOCK_EX | LOCK_NB));
    if (failure) close(*handle);
    return failure;
}

struct fs *fs_system(void) {
    static struct fs fs = {
        .open = system_open,
        .write = system_write,
        .truncate = system_truncate,
        .sync = system_sync,
        .close = system_close,
        .map = system_map,
        .unmap = system_unmap,
        .rename = system_rename,
        .remove = system_remove,
        .make_directory = system_make_directory,
        .sync_directory = system_sync_directory,
        .list = system_list,
        .lock = system_lock,
    };
    return &fs;
}
