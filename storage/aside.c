#include "storage/aside.h"

static struct path free_path(struct fs *fs, const char *folder, const char *name) {
    struct path path = path_format("%s/%s", folder, name);
    struct text bytes;
    for (unsigned number = 2; fs->map(fs, path.text, &bytes) == 0; number++) {
        fs->unmap(fs, bytes);
        path = path_format("%s/%s.%u", folder, name, number);
    }
    return path;
}

bool aside_copy(struct fs *fs, const char *directory, const char *path, struct error *err) {
    const struct path folder = path_format("%s/" DAMAGED_DIRECTORY, directory);
    struct text bytes;
    if (!fs_map(fs, path, &bytes, err)) return err->code == ERR_NOT_FOUND;
    const bool ok =
        fs_make_directories(fs, folder.text, err) &&
        fs_write_file(fs, free_path(fs, folder.text, strrchr(path, '/') + 1).text, bytes, err) &&
        fs_sync_directory(fs, folder.text, err);
    fs->unmap(fs, bytes);
    return ok;
}

bool aside_move(struct fs *fs, const char *directory, const char *path, struct error *err) {
    if (!aside_copy(fs, directory, path, err)) return false;
    fs->remove(fs, path);
    return fs_sync_directory(fs, directory, err);
}
