#include "storage/durable/quarantine.h"

#include <errno.h>
#include <fnmatch.h>

static struct path free_path(struct fs *fs, const char *folder, const char *name) {
    struct path path = path_format("%s/%s", folder, name);
    struct text bytes;
    for (unsigned number = 2; fs->map(fs, path.text, &bytes) == 0; number++) {
        fs->unmap(fs, bytes);
        path = path_format("%s/%s.%u", folder, name, number);
    }
    return path;
}

bool quarantine_write(struct fs *fs, const char *directory, const char *name, struct text bytes,
                      struct error *err) {
    const struct path folder = path_format("%s/" DAMAGED_DIRECTORY, directory);
    return fs_make_directories(fs, folder.text, err) &&
           fs_write_file(fs, free_path(fs, folder.text, name).text, bytes, err) &&
           fs_sync_directory(fs, folder.text, err);
}

bool quarantine_copy(struct fs *fs, const char *directory, const char *path, struct error *err) {
    struct text bytes;
    if (!fs_map(fs, path, &bytes, err)) return err->code == ERR_NOT_FOUND;
    const bool ok = quarantine_write(fs, directory, strrchr(path, '/') + 1, bytes, err);
    fs->unmap(fs, bytes);
    return ok;
}

bool quarantine_move(struct fs *fs, const char *directory, const char *path, struct error *err) {
    const struct path folder = path_format("%s/" DAMAGED_DIRECTORY, directory);
    if (!fs_make_directories(fs, folder.text, err)) return false;
    const int failure =
        fs->rename(fs, path, free_path(fs, folder.text, strrchr(path, '/') + 1).text);
    if (failure && failure != ENOENT) return error_errno(err, failure, "set %s aside", path);
    return fs_sync_directory(fs, folder.text, err);
}

struct search {
    const char *pattern;
    bool found;
};

static void note_match(void *context, const char *name) {
    struct search *search = context;
    search->found |= fnmatch(search->pattern, name, 0) == 0;
}

bool quarantine_has(struct fs *fs, const char *directory, const char *pattern, bool *found,
                    struct error *err) {
    struct search search = {.pattern = pattern};
    const struct path folder = path_format("%s/" DAMAGED_DIRECTORY, directory);
    const int failure = fs->list(fs, folder.text, note_match, &search);
    *found = search.found;
    return !failure || failure == ENOENT || error_errno(err, failure, "list %s", folder.text);
}
