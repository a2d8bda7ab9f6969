#include "storage/base/fs/fs.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static bool check(int failure, const char *action, const char *path, struct error *err) {
    return !failure || error_errno(err, failure, "%s %s", action, path);
}

struct path path_format(const char *format, ...) {
    struct path path;
    va_list args;
    va_start(args, format);
    int size = vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    if (size < 0 || (size_t)size >= sizeof path.text) path.text[0] = '\0';
    return path;
}

struct path path_parent(const char *path) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/') size--;
    while (size > 0 && path[size - 1] != '/') size--;
    while (size > 1 && path[size - 1] == '/') size--;
    return size ? path_format("%.*s", (int)size, path) : path_format(".");
}

bool file_open(struct file *file, struct fs *fs, const char *path, enum fs_mode mode,
               struct error *err) {
    if (!check(fs->open(fs, path, mode, &file->handle), "open", path, err)) return false;
    file->fs = fs;
    file->path = path_format("%s", path);
    return true;
}

bool file_write(struct file *file, uint64_t offset, struct text bytes, struct error *err) {
    int failure = file->fs->write(file->fs, file->handle, offset, bytes);
    return check(failure, "write", file->path.text, err);
}

bool file_truncate(struct file *file, uint64_t size, struct error *err) {
    int failure = file->fs->truncate(file->fs, file->handle, size);
    return check(failure, "truncate", file->path.text, err);
}

bool file_sync(struct file *file, struct error *err) {
    return check(file->fs->sync(file->fs, file->handle), "sync", file->path.text, err);
}

bool file_rename(struct file *file, const char *to, struct error *err) {
    if (!fs_rename(file->fs, file->path.text, to, err)) return false;
    file->path = path_format("%s", to);
    return true;
}

void file_close(struct file *file) {
    if (file->fs) file->fs->close(file->fs, file->handle);
    file->fs = NULL;
}

void file_discard(struct file *file) {
    if (file->fs) file->fs->remove(file->fs, file->path.text);
    file_close(file);
}

bool fs_map(struct fs *fs, const char *path, struct text *bytes, struct error *err) {
    int failure = fs->map(fs, path, bytes);
    if (failure == ENOENT) return error_set(err, ERR_NOT_FOUND, "%s is missing", path);
    return check(failure, "read", path, err);
}

bool fs_write_file(struct fs *fs, const char *path, struct text bytes, struct error *err) {
    struct file file = {0};
    const bool ok = file_open(&file, fs, path, FS_CREATE, err) &&
                    file_write(&file, 0, bytes, err) && file_sync(&file, err);
    (ok ? file_close : file_discard)(&file);
    return ok;
}

bool fs_rename(struct fs *fs, const char *from, const char *to, struct error *err) {
    return check(fs->rename(fs, from, to), "rename", from, err);
}

/* A directory that is there already may be one whose maker didn't live to sync its name. If this
 * process may not read the parent, it wasn't the maker. */
bool fs_make_directories(struct fs *fs, const char *path, struct error *err) {
    const struct path parent = path_parent(path);
    if (strcmp(parent.text, path) == 0) return true;
    if (!fs_make_directories(fs, parent.text, err)) return false;
    const int made = fs->make_directory(fs, path);
    if (made != EEXIST && !check(made, "make the directory", path, err)) return false;
    const int failure = fs->sync_directory(fs, parent.text);
    const bool is_foreign =
        made == EEXIST && (failure == EACCES || failure == EINVAL || failure == EROFS);
    return is_foreign || check(failure, "sync the directory", parent.text, err);
}

bool fs_sync_directory(struct fs *fs, const char *path, struct error *err) {
    return check(fs->sync_directory(fs, path), "sync the directory", path, err);
}

bool fs_list(struct fs *fs, const char *path, fs_visit *visit, void *context, struct error *err) {
    return check(fs->list(fs, path, visit, context), "list", path, err);
}

static void add_name(void *context, const char *name) {
    struct names *names = context;
    struct text text = text_of(name);
    struct error ignored;
    names->out_of_memory |=
        !text_copy(&names->texts, &text, &ignored) || !list_push(&names->list, text, &ignored);
}

static int compare_names(const void *a, const void *b) {
    return text_compare(*(const struct text *)a, *(const struct text *)b);
}

bool fs_names(struct fs *fs, const char *path, struct names *out, struct error *err) {
    const int failure = fs->list(fs, path, add_name, out);
    list_sort(&out->list, compare_names);
    return (failure == ENOENT || failure == ENOTDIR || check(failure, "list", path, err)) &&
           (!out->out_of_memory || error_nomem(err));
}

void names_free(struct names *names) {
    free(names->list.items);
    arena_free(&names->texts);
}

bool fs_remove(struct fs *fs, const char *path, struct error *err) {
    const int failure = fs->remove(fs, path);
    return failure == ENOENT || check(failure, "remove", path, err);
}

bool fs_copy_file(struct fs *fs, const char *from, const char *to, uint64_t *bytes,
                  struct error *err) {
    struct text contents;
    if (!fs_map(fs, from, &contents, err)) return false;
    const bool ok = fs_write_file(fs, to, contents, err);
    *bytes += contents.size;
    fs->unmap(fs, contents);
    return ok;
}

struct search_by_name {
    struct text name;
    bool found;
};

static void compare_name(void *context, const char *name) {
    struct search_by_name *search = context;
    search->found |= text_is(search->name, name);
}

bool fs_has(struct fs *fs, const char *path, struct text name, bool *found, struct error *err) {
    struct search_by_name search = {name, false};
    const bool ok = fs_list(fs, path, compare_name, &search, err);
    *found = search.found;
    return ok;
}
