/* Wraps pwrite, so that the disk is full once $QUOTA_DIRECTORY holds as many bytes as the file
 * $QUOTA_FILE says. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
ssize_t __real_pwrite(int fd, const void *bytes, size_t size, off_t offset);
ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset);

static _Thread_local off_t used;

static int add_size(const char *path, const struct stat *status, int kind) {
    (void)path;
    if (kind == FTW_F) used += status->st_size;
    return 0;
}

__attribute__((used)) ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    const char *path = getenv("QUOTA_FILE"), *directory = getenv("QUOTA_DIRECTORY");
    if (!path || !directory) return __real_pwrite(fd, bytes, size, offset);
    FILE *file = fopen(path, "r");
    char digits[32];
    struct stat status;
    if (!file || !fgets(digits, sizeof digits, file) || fstat(fd, &status) != 0) abort();
    fclose(file);
    used = 0;
    ftw(directory, add_size, 4);
    const off_t growth = offset + (off_t)size - status.st_size;
    if (growth <= 0 || used + growth <= strtoll(digits, NULL, 10))
        return __real_pwrite(fd, bytes, size, offset);
    errno = ENOSPC;
    return -1;
}
/* NOLINTEND(bugprone-reserved-identifier) */
