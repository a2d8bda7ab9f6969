/* After an erasure, removes the files of earlier states. */
#include "storage/durable/quarantine.h"
#include "storage/durable/versions.h"
#include "storage/durable/wal.h"

#include <errno.h>

struct purge {
    const struct versions *versions;
    const char *folder;
    struct error *err;
    bool ok;
};

static bool starts_with(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void remove_file(struct purge *purge, struct path path) {
    const int failure = purge->versions->fs->remove(purge->versions->fs, path.text);
    if (failure && failure != ENOENT)
        purge->ok = error_errno(purge->err, failure, "remove %s", path.text);
}

static void remove_if_stale(void *context, const char *name) {
    struct purge *purge = context;
    const struct log_start *log_start = &purge->versions->log_start;
    const struct path path = path_format("%s/%s", purge->folder, name);
    uint64_t number;
    const bool is_old_catalog =
        starts_with(name, "catalog") &&
        strcmp(path.text, catalog_path(purge->folder, log_start->catalog_number).text) != 0;
    if (is_old_catalog || (wal_is_log_name(name, &number) && number < log_start->number))
        remove_file(purge, path);
}

/* A segment holds no ids, and may have the only copy of other accounts' rows. */
static void remove_if_journal(void *context, const char *name) {
    struct purge *purge = context;
    if (starts_with(name, "catalog") || starts_with(name, "log-") || starts_with(name, "rejects"))
        remove_file(purge, path_format("%s/%s", purge->folder, name));
}

static bool purge_folder(const struct versions *versions, const char *folder, fs_visit *visit,
                         struct error *err) {
    struct purge purge = {.versions = versions, .folder = folder, .err = err, .ok = true};
    return fs_list(versions->fs, folder, visit, &purge, err) && purge.ok &&
           fs_sync_directory(versions->fs, folder, err);
}

bool versions_purge(struct versions *versions, struct error *err) {
    const struct path aside = path_format("%s/" DAMAGED_DIRECTORY, versions->directory);
    bool has_aside;
    pthread_mutex_lock(&versions->commit_lock);
    const bool ok =
        versions_check(versions, err) && versions_rewrite_manifest(versions, err) &&
        purge_folder(versions, versions->directory, remove_if_stale, err) &&
        fs_has(versions->fs, versions->directory, TEXT(DAMAGED_DIRECTORY), &has_aside, err) &&
        (!has_aside || purge_folder(versions, aside.text, remove_if_journal, err)) &&
        segment_files_sync(versions->files, err);
    if (versions->manifest.broken) versions->halted = true;
    pthread_mutex_unlock(&versions->commit_lock);
    return ok;
}
