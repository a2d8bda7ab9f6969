/* Creates, opens, upgrades and copies the journals of a data directory. */
#include "storage/base/time/clock.h"
#include "storage/durable/catalog_record.h"
#include "storage/durable/inventory.h"
#include "storage/durable/quarantine.h"
#include "storage/durable/versions.h"
#include "storage/durable/wal.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#define MANIFEST_KIND "CRmf"

static struct path manifest_path(const char *directory) {
    return path_format("%s/manifest", directory);
}

struct listing {
    struct fs *fs;
    const char *directory;
    bool holds_data;
};

/* A store that was cut short while it was being made has only empty journals, and no directory of
 * segments. */
static void look_for_data(void *context, const char *name) {
    struct listing *listing = context;
    struct text bytes;
    uint64_t number;
    listing->holds_data |=
        strcmp(name, SEGMENT_DIRECTORY) == 0 || strcmp(name, CONTROL_FILE_NAME) == 0;
    if (!wal_is_log_name(name, &number) && strcmp(name, "catalog") != 0 &&
        strncmp(name, "catalog-", 8) != 0)
        return;
    if (listing->fs->map(listing->fs, path_format("%s/%s", listing->directory, name).text,
                         &bytes)) {
        listing->holds_data = true;
        return;
    }
    listing->holds_data |= bytes.size > JOURNAL_HEADER_BYTES;
    listing->fs->unmap(listing->fs, bytes);
}

static bool choose_store_id(struct stamp *stamp, struct error *err) {
    if (getentropy(&stamp->store_id, sizeof stamp->store_id) != 0)
        return error_errno(err, errno, "choose an id for the store");
    stamp->store_id |= 1; /* never 0 */
    return true;
}

/* What a new data directory starts with. */
struct first_state {
    struct log_start log_start; /* it is given the size of the catalog */
    struct stamp stamp;         /* and this a new id */
    struct buffer ids;
    struct catalog_contents catalog;
    struct buffer manifest; /* the rest of its record */
};

/* The manifest comes last: until it is there, there is no store. Frees the buffers. */
static bool write_journals(struct fs *fs, const char *directory, struct first_state *first,
                           struct error *err) {
    struct catalog_file catalog = {0};
    struct buffer *state = &first->manifest;
    bool ok = buffer_check(&first->ids, err) && choose_store_id(&first->stamp, err) &&
              wal_create(fs, directory, first->log_start.number, err) &&
              catalog_file_create(&catalog, fs, directory, buffer_text(&first->ids),
                                  &first->catalog, err);
    first->log_start.catalog_number = catalog.number;
    first->log_start.catalog_bytes = catalog.journal.size;
    manifest_encode_log_start(&first->log_start, state);
    manifest_encode_stamp(&first->stamp, state);
    ok = ok && buffer_check(state, err) &&
         journal_write_whole(fs, manifest_path(directory).text, MANIFEST_KIND, buffer_text(state),
                             err);
    catalog_file_close(&catalog);
    buffer_free(&first->ids);
    buffer_free(state);
    return ok;
}

static bool create_store(struct fs *fs, const char *directory, const struct schema *schema,
                         struct error *err) {
    struct listing listing = {fs, directory, false};
    if (!fs_list(fs, directory, look_for_data, &listing, err)) return false;
    if (listing.holds_data)
        return error_set(err, ERR_CORRUPT, "%s is missing, though the directory holds data",
                         manifest_path(directory).text);
    struct first_state first = {.log_start.number = 1, .stamp.retention_time = clock_now()};
    manifest_encode_schema(schema, &first.manifest);
    return write_journals(fs, directory, &first, err);
}

bool versions_copy(struct versions *versions, const char *directory, struct snapshot **snapshot,
                   struct error *err) {
    pthread_mutex_lock(&versions->commit_lock);
    const struct catalog_file *saved = &versions->catalog_file;
    struct first_state first = {
        .log_start = versions->log_start,
        .stamp = versions->stamp,
        .catalog = {.catalog = versions->catalog, .profiles = profiles_hold(saved->profiles)}};
    *snapshot = versions_snapshot(versions);
    versions_encode_state(versions, *snapshot, &first.manifest);
    /* Under the lock too, since an erasure changes ids. */
    catalog_encode(versions->catalog, CATALOG_EMPTY, saved->mark, &first.ids);
    pthread_mutex_unlock(&versions->commit_lock);
    const bool ok = write_journals(versions->fs, directory, &first, err);
    profiles_release(first.catalog.profiles);
    return ok;
}

static bool read_manifest(struct versions *versions, const struct schema_wish *wish,
                          struct manifest *manifest, struct error *err) {
    struct fs *fs = versions->fs;
    const char *directory = versions->directory;
    const struct journal_visitor visitor = {manifest_read_record, manifest, 0};
    const struct path path = manifest_path(directory);
    if (!journal_open(&versions->manifest, fs, path.text, MANIFEST_KIND, &visitor, err) &&
        (err->code != ERR_NOT_FOUND || !schema_wish_check(wish, &wish->schema, err) ||
         !create_store(fs, directory, &wish->schema, err) ||
         !journal_open(&versions->manifest, fs, path.text, MANIFEST_KIND, &visitor, err)))
        return false;
    if (!manifest->schema.measures.count || !manifest->log_start.number)
        return error_set(err, ERR_CORRUPT, "%s is damaged: it lacks its first record", path.text);
    versions->rewritten_bytes = versions->manifest.first_end;
    versions->schema = manifest->schema;
    versions->stamp = manifest->stamp;
    versions->retention_time = manifest->stamp.retention_time;
    versions->log_start = manifest->log_start;
    buffer_swap(&versions->checkpoints, &manifest->checkpoints);
    /* A killed process may have left a rename that is only in the page cache. */
    return fs_sync_directory(fs, directory, err);
}

static bool check_manifest_is_newest(struct versions *versions, struct error *err) {
    const struct control_state *found = &versions->found;
    const struct path path = manifest_path(versions->directory);
    if (!control_file_read(versions->fs, versions->directory, &versions->found, err)) return false;
    if (found->store_id && found->store_id != versions->stamp.store_id)
        return error_set(
            err, ERR_CORRUPT,
            "%s comes from a backup, another store or an earlier release, and not from "
            "this directory; put the right one back, or restore a whole backup into an "
            "empty directory",
            path.text);
    return versions->stamp.commits >= found->commits ||
           error_set(err, ERR_CORRUPT,
                     "%s is an old copy: it lacks the last %" PRIu64
                     " of the store's changes; put the newest one back, or restore a whole backup "
                     "into an empty directory",
                     path.text, found->commits - versions->stamp.commits);
}

static bool evolve_schema(struct versions *versions, const struct schema_wish *wish,
                          struct error *err) {
    struct buffer before = {0}, after = {0};
    versions->stored_dimensions = versions->schema.dimensions.count;
    manifest_encode_schema(&versions->schema, &before);
    bool ok = schema_evolve(&versions->schema, wish, err) &&
              schema_wish_check(wish, &versions->schema, err);
    manifest_encode_schema(&versions->schema, &after);
    ok = ok && buffer_check(&before, err) && buffer_check(&after, err);
    versions->schema_has_changed = !text_equal(buffer_text(&before), buffer_text(&after));
    buffer_free(&before);
    buffer_free(&after);
    return ok;
}

/* Opening the catalog cuts it to the size that the manifest knows. The rest may be the ids of
 * segments that are set aside, so it is kept with them, if the disk has room. */
static bool keep_longer_catalog(const struct versions *versions, const char *path,
                                struct error *err) {
    struct text bytes;
    if (!fs_map(versions->fs, path, &bytes, err)) return false;
    const bool ok = bytes.size <= versions->log_start.catalog_bytes ||
                    quarantine_write(versions->fs, versions->directory, "catalog-end",
                                     text_after(bytes, versions->log_start.catalog_bytes), err) ||
                    err->code == ERR_DISK_FULL;
    versions->fs->unmap(versions->fs, bytes);
    return ok;
}

static bool read_catalog(struct versions *versions, struct error *err) {
    if (!catalog_create(&versions->catalog, err)) return false;
    const struct log_start *start = &versions->log_start;
    const struct path path = catalog_path(versions->directory, start->catalog_number);
    const bool ok =
        keep_longer_catalog(versions, path.text, err) &&
        catalog_file_open(&versions->catalog_file, versions->fs, versions->directory,
                          start->catalog_number, start->catalog_bytes, versions->catalog, err);
    if (!ok && err->code == ERR_NOT_FOUND) err->code = ERR_CORRUPT;
    return ok;
}

bool versions_open(struct versions *versions, struct fs *fs, const char *directory,
                   const struct schema_wish *wish, struct error *err) {
    pthread_mutex_init(&versions->commit_lock, NULL);
    pthread_mutex_init(&versions->publish_lock, NULL);
    pthread_mutex_init(&versions->snapshot_lock, NULL);
    versions->fs = fs;
    versions->directory = directory;
    struct manifest manifest = {0};
    bool ok = read_manifest(versions, wish, &manifest, err) &&
              check_manifest_is_newest(versions, err) && evolve_schema(versions, wish, err) &&
              read_catalog(versions, err) &&
              segment_files_open(fs, directory, &versions->schema, &versions->files, err) &&
              manifest_restore(&manifest, versions->files, &versions->snapshot, err);
    manifest_free(&manifest);
    return ok;
}

static int64_t last_minute_of(const struct level *minutes) {
    int64_t last = 0;
    for (size_t i = 0; i < minutes->count; i++) {
        const struct segment_info *info = &minutes->items[i].segment->info;
        last = max_i64(last,
                       window_start(TIER_MINUTE, info->partition, bit_width(info->slots | 1) - 1));
    }
    return last;
}

/* A correction's rows are the stream's too, or soon will be, but they don't move its newest
 * minute. */
static bool check_new_dimensions(const struct versions *versions, struct error *err) {
    const struct snapshot *snapshot = versions->snapshot;
    if (versions->stored_dimensions == versions->schema.dimensions.count) return true;
    int64_t newest =
        max_i64(snapshot->newest_minute, last_minute_of(snapshot->stream.tiers[TIER_MINUTE]));
    for (size_t i = 0; i < snapshot->runs->runs.count; i++) {
        const struct run *run = snapshot->runs->runs.items[i];
        if (run->spec.kind == RUN_CORRECTION)
            newest = max_i64(newest, last_minute_of(run_rows(run)));
    }
    return schema_check_since(&versions->schema, versions->stored_dimensions, newest, clock_now(),
                              err);
}

/* No query holds the runs yet, so they may be changed in place. */
static void date_withdrawals(const struct run_list *list) {
    for (size_t i = 0; i < list->runs.count; i++) {
        struct run *run = list->runs.items[i];
        if (run->state != RUN_WITHDRAWN) continue;
        run->history.withdrawn_at = clock_now();
        run->history.withdrawn_by_then = true;
    }
}

bool versions_start(struct versions *versions, struct log_position log, struct error *err) {
    if (!check_new_dimensions(versions, err)) return false;
    const struct inventory_options inventory = {
        .fs = versions->fs, .directory = versions->directory, .files = versions->files};
    if (!inventory_take(&inventory, versions->snapshot, err)) return false;
    catalog_file_remove_others(&versions->catalog_file);

    const bool is_format_1 = !versions->stamp.store_id;
    if (is_format_1 && !choose_store_id(&versions->stamp, err)) return false;
    if (is_format_1) date_withdrawals(versions->snapshot->runs);
    if (is_format_1 || versions->schema_has_changed) {
        versions->stamp.commits++;
        if (!versions_rewrite_manifest(versions, err)) return false;
    }

    /* Last, since it must never be ahead of the manifest. */
    const struct control_state state = {.store_id = versions->stamp.store_id,
                                        .commits = versions->stamp.commits,
                                        .log = log,
                                        .arrived = versions->found.arrived};
    return control_file_open(&versions->control, versions->fs, versions->directory, state, err);
}

void versions_close(struct versions *versions) {
    snapshot_release(versions->snapshot);
    control_file_close(&versions->control);
    segment_files_close(versions->files);
    catalog_free(versions->catalog);
    catalog_file_close(&versions->catalog_file);
    journal_close(&versions->manifest);
    buffer_free(&versions->checkpoints);
}

bool lock_data_directory(struct fs *fs, const char *directory, int *lock, struct error *err) {
    if (!fs_make_directories(fs, directory, err)) return false;
    const int failure = fs->lock(fs, directory, lock);
    if (failure == EWOULDBLOCK)
        return error_set(err, ERR_IO, "the data directory %s is in use by another clickroll",
                         directory);
    return !failure || error_errno(err, failure, "open the data directory %s", directory);
}
