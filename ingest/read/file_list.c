#include "ingest/read/file_list.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <sys/stat.h>

static bool add_path(struct file_list *files, const char *path, struct error *err) {
    if (!list_reserve(&files->paths, 2, err)) return false;
    char **next = &files->paths.items[files->paths.count++];
    next[0] = strdup(path);
    next[1] = NULL;
    return next[0] || error_nomem(err);
}

static bool add_file(struct file_list *files, const FTSENT *file, struct error *err) {
    const struct stat *status = file->fts_statp;
    if (S_ISREG(status->st_mode) && !status->st_size &&
        fnmatch("clicks-*.jsonl.gz", file->fts_name, 0) == 0)
        return error_set(err, ERR_CORRUPT, "%s is damaged: it has no bytes", file->fts_path);
    const uint64_t identity[] = {status->st_dev, status->st_ino};
    const size_t known = files->identities.texts.count;
    uint32_t number;
    if (!add_path(files, file->fts_path, err) ||
        !interner_add(&files->identities, (struct text){(const char *)identity, sizeof identity},
                      &number, err))
        return false;
    if (number < known && !files->repeated)
        files->repeated = files->paths.items[files->paths.count - 1];
    return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool file_list_add(struct file_list *files, const char *path, struct error *err) {
    if (strcmp(path, "-") == 0) return add_path(files, path, err);
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!walk) return error_errno(err, errno, "%s", path);

    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        if (entry->fts_level > 0 && (entry->fts_name[0] == '.' || entry->fts_name[0] == '_'))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                 entry->fts_info == FTS_NS)
            ok = error_errno(err, entry->fts_errno, "%s", entry->fts_path);
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && entry->fts_info != FTS_DC)
            ok = add_file(files, entry, err);
    }
    fts_close(walk);
    return ok;
}

bool file_list_add_all(struct file_list *files, char **paths, struct error *err) {
    for (; *paths; paths++) {
        const size_t before = files->paths.count;
        if (!file_list_add(files, *paths, err)) return false;
        if (files->paths.count == before)
            return error_set(err, ERR_NOT_FOUND, "%s holds no files", *paths);
    }
    return true;
}

void file_list_free(struct file_list *files) {
    for (size_t i = 0; i < files->paths.count; i++) free(files->paths.items[i]);
    free(files->paths.items);
    interner_free(&files->identities);
}
