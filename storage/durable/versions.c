#include "storage/durable/versions.h"

#include "storage/base/log.h"
#include "storage/durable/inventory.h"
#include "storage/durable/quarantine.h"
#include "storage/durable/wal.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#define MANIFEST_KIND "CRmf"
#define CATALOG_KIND "CRct"

enum { SMALLEST_REWRITE_BYTES = 8 << 10 };

static struct path manifest_path(const char *directory) {
    return path_format("%s/manifest", directory);
}
static struct path catalog_path(const char *directory) {
    return path_format("%s/catalog", directory);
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
    if (!wal_is_log_name(name, &number) && strcmp(name, "catalog") != 0) return;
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

/* The manifest comes last: until it is there, there is no store. Its record is `state`, and then a
 * checkpoint that is given the size of the catalog, and a stamp that is given a new id. */
static bool write_journals(struct fs *fs, const char *directory, struct checkpoint checkpoint,
                           struct stamp stamp, const struct buffer *ids, struct buffer *state,
                           struct error *err) {
    struct journal catalog = {0}, manifest = {0};
    bool ok = buffer_check(ids, err) && choose_store_id(&stamp, err) &&
              wal_create(fs, directory, checkpoint.first_log, err) &&
              journal_create(&catalog, fs, catalog_path(directory).text, CATALOG_KIND,
                             buffer_text(ids), err);
    checkpoint.catalog_bytes = catalog.size;
    manifest_encode_checkpoint(&checkpoint, state);
    manifest_encode_stamp(&stamp, state);
    ok = ok && buffer_check(state, err) &&
         journal_create(&manifest, fs, manifest_path(directory).text, MANIFEST_KIND,
                        buffer_text(state), err);
    journal_close(&catalog);
    journal_close(&manifest);
    return ok;
}

static bool create_store(struct fs *fs, const char *directory, const struct schema *schema,
                         struct error *err) {
    struct listing listing = {fs, directory, false};
    if (!fs_list(fs, directory, look_for_data, &listing, err)) return false;
    if (listing.holds_data)
        return error_set(err, ERR_CORRUPT, "%s is missing, though the directory holds data",
                         manifest_path(directory).text);
    struct buffer state = {0};
    manifest_encode_schema(schema, &state);
    const bool ok = write_journals(fs, directory, (struct checkpoint){.first_log = 1},
                                   (struct stamp){0}, &(struct buffer){0}, &state, err);
    buffer_free(&state);
    return ok;
}

static void encode_state(const struct versions *versions, const struct snapshot *snapshot,
                         struct buffer *out) {
    manifest_encode_schema(&versions->schema, out);
    manifest_encode_offsets(buffer_text(&versions->offsets), out);
    manifest_encode_snapshot(snapshot, out);
}

bool versions_copy(struct versions *versions, const char *directory, struct snapshot **snapshot,
                   struct error *err) {
    struct buffer ids = {0}, state = {0};
    pthread_mutex_lock(&versions->commit_lock);
    const struct stamp stamp = versions->stamp;
    const struct checkpoint checkpoint = versions->checkpoint;
    const struct catalog_mark mark = versions->saved_catalog;
    *snapshot = versions_snapshot(versions);
    encode_state(versions, *snapshot, &state);
    pthread_mutex_unlock(&versions->commit_lock);
    catalog_encode(versions->catalog, CATALOG_EMPTY, mark, &ids);
    const bool ok = write_journals(versions->fs, directory, checkpoint, stamp, &ids, &state, err);
    buffer_free(&ids);
    buffer_free(&state);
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
    if (!manifest->schema.measures.count || !manifest->checkpoint.first_log)
        return error_set(err, ERR_CORRUPT, "%s is damaged: it lacks its first record", path.text);
    versions->schema = manifest->schema;
    versions->stamp = manifest->stamp;
    versions->retention_time = manifest->stamp.retention_time;
    versions->checkpoint = manifest->checkpoint;
    buffer_swap(&versions->offsets, &manifest->offsets);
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
    const unsigned measures = versions->schema.measures.count;
    if (!schema_evolve(&versions->schema, wish, err) ||
        !schema_wish_check(wish, &versions->schema, err))
        return false;
    versions->schema_has_grown = versions->schema.measures.count > measures;
    return true;
}

static bool read_catalog_record(void *catalog, struct cursor *record, struct error *err) {
    return catalog_decode(catalog, record, err);
}

/* Opening the catalog cuts it to the size that the manifest knows. The rest may be the ids of
 * segments that are set aside, so it is kept with them, if the disk has room. */
static bool keep_longer_catalog(const struct versions *versions, const char *path,
                                struct error *err) {
    struct text bytes;
    if (!fs_map(versions->fs, path, &bytes, err)) return false;
    const bool ok = bytes.size <= versions->checkpoint.catalog_bytes ||
                    quarantine_write(versions->fs, versions->directory, "catalog-end",
                                     text_after(bytes, versions->checkpoint.catalog_bytes), err) ||
                    err->code == ERR_DISK_FULL;
    versions->fs->unmap(versions->fs, bytes);
    return ok;
}

static bool read_catalog(struct versions *versions, struct error *err) {
    if (!catalog_create(&versions->catalog, err)) return false;
    const struct path path = catalog_path(versions->directory);
    const struct journal_visitor visitor = {read_catalog_record, versions->catalog,
                                            versions->checkpoint.catalog_bytes};
    if (!keep_longer_catalog(versions, path.text, err) ||
        !journal_open(&versions->catalog_file, versions->fs, path.text, CATALOG_KIND, &visitor,
                      err)) {
        if (err->code == ERR_NOT_FOUND) err->code = ERR_CORRUPT;
        return false;
    }
    versions->saved_catalog = catalog_mark(versions->catalog);
    return true;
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

/* Replaces the manifest with one that has the whole state in a single record. */
static bool rewrite_manifest(struct versions *versions, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(versions);
    struct buffer record = {0};
    encode_state(versions, snapshot, &record);
    manifest_encode_checkpoint(&versions->checkpoint, &record);
    manifest_encode_stamp(&versions->stamp, &record);
    const bool ok = buffer_check(&record, err) &&
                    journal_replace(&versions->manifest, buffer_text(&record), err);
    versions->rewritten_bytes = versions->manifest.size;
    buffer_free(&record);
    snapshot_release(snapshot);
    return ok;
}

bool versions_start(struct versions *versions, struct log_position log, struct error *err) {
    const struct inventory_options inventory = {
        .fs = versions->fs, .directory = versions->directory, .files = versions->files};
    if (!inventory_take(&inventory, versions->snapshot, err)) return false;

    const bool is_format_1 = !versions->stamp.store_id;
    if (is_format_1 && !choose_store_id(&versions->stamp, err)) return false;
    if (is_format_1 || versions->schema_has_grown) {
        versions->stamp.commits++;
        if (!rewrite_manifest(versions, err)) return false;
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
    journal_close(&versions->catalog_file);
    journal_close(&versions->manifest);
    buffer_free(&versions->offsets);
}

struct snapshot *versions_snapshot(struct versions *versions) {
    pthread_mutex_lock(&versions->snapshot_lock);
    struct snapshot *snapshot = snapshot_hold(versions->snapshot);
    pthread_mutex_unlock(&versions->snapshot_lock);
    return snapshot;
}

bool versions_check(struct versions *versions, struct error *err) {
    return !versions->halted ||
           error_set(err, ERR_IO,
                     "writes have stopped after an earlier failure; restart the server");
}

bool versions_publish(struct versions *versions, struct change *change, struct error *err) {
    pthread_mutex_lock(&versions->publish_lock);
    struct snapshot *old = versions->snapshot, *next;
    bool ok = snapshot_apply(old, change, &next, err);
    if (ok) {
        pthread_mutex_lock(&versions->snapshot_lock);
        versions->snapshot = next;
        pthread_mutex_unlock(&versions->snapshot_lock);
    }
    pthread_mutex_unlock(&versions->publish_lock);
    if (ok) snapshot_release(old);
    return ok;
}

/* The catalog's file counts only as far as the manifest says, so it is written first. What a failed
 * commit left beyond that is written over. */
static bool save_catalog(struct versions *versions, struct catalog_mark mark, struct error *err) {
    versions->catalog_file.size = versions->checkpoint.catalog_bytes;
    if (!catalog_mark_is_past(mark, versions->saved_catalog)) return true;
    struct buffer record = {0};
    catalog_encode(versions->catalog, versions->saved_catalog, mark, &record);
    bool ok = buffer_check(&record, err) &&
              journal_append(&versions->catalog_file, buffer_text(&record), err);
    buffer_free(&record);
    return ok;
}

static bool write_change(struct versions *versions, const struct change *change,
                         const struct commit_point *point, struct error *err) {
    const bool has_files =
        !levels_edit_is_empty(&change->stream) || !levels_edit_is_empty(&change->run_files);
    if ((point && !save_catalog(versions, point->catalog, err)) ||
        (has_files && !segment_files_sync(versions->files, err)))
        return false;
    struct checkpoint checkpoint = versions->checkpoint;
    struct buffer record = {0}, offsets = {0};
    if (point) {
        checkpoint = (struct checkpoint){max_u64(checkpoint.first_log, point->next_log),
                                         versions->catalog_file.size,
                                         max_i64(checkpoint.newest_minute, point->newest_minute),
                                         max_i64(checkpoint.watermark, point->watermark)};
        manifest_encode_checkpoint(&checkpoint, &record);
        manifest_encode_offsets(point->offsets, &record);
        buffer_add_text(&offsets, point->offsets);
    }
    const struct stamp stamp = {.store_id = versions->stamp.store_id,
                                .commits = versions->stamp.commits + 1,
                                .retention_time = versions->retention_time};
    manifest_encode_change(change, &record);
    manifest_encode_stamp(&stamp, &record);
    bool ok = buffer_check(&record, err) && buffer_check(&offsets, err) &&
              journal_append(&versions->manifest, buffer_text(&record), err);
    if (ok && offsets.size) buffer_swap(&versions->offsets, &offsets);
    buffer_free(&record);
    buffer_free(&offsets);
    if (ok) {
        versions->checkpoint = checkpoint;
        versions->stamp = stamp;
        control_file_note_commits(&versions->control, stamp.commits);
    }
    if (ok && point && catalog_mark_is_past(point->catalog, versions->saved_catalog))
        versions->saved_catalog = point->catalog;
    return ok;
}

/* After a commit, the removed files may go. Once the manifest is broken nobody knows whether the
 * commit happened, so all stay, and the next start-up sorts them out. */
static void hand_over_files(const struct levels_edit *files, bool committed) {
    for (const struct level_edit *edit = files->tiers; edit < files->tiers + TIER_COUNT; edit++) {
        for (size_t i = 0; i < edit->removed.count; i++)
            segment_set_disposable(edit->removed.items[i].segment, committed);
        for (size_t i = 0; i < edit->added.count; i++)
            segment_set_disposable(edit->added.items[i].segment, false);
    }
}

/* Rewriting whenever the manifest has doubled costs each change a constant share. */
static void shorten_manifest(struct versions *versions) {
    struct error err;
    if (versions->manifest.size >= 2 * versions->rewritten_bytes + SMALLEST_REWRITE_BYTES &&
        !rewrite_manifest(versions, &err))
        log_event(LOG_WARNING, "could not shorten the manifest: %s", err.message);
}

bool versions_commit(struct versions *versions, struct change *change,
                     const struct commit_point *point, struct error *err) {
    pthread_mutex_lock(&versions->commit_lock);
    const bool tried = versions_check(versions, err),
               written = tried && write_change(versions, change, point, err);
    if (written || (tried && versions->manifest.broken)) {
        hand_over_files(&change->run_files, written); /* first, as in the manifest */
        hand_over_files(&change->stream, written);
    }
    const bool ok = written && versions_publish(versions, change, err);
    if (ok) shorten_manifest(versions);
    if (versions->manifest.broken || ok != written) versions->halted = true;
    pthread_mutex_unlock(&versions->commit_lock);
    return ok;
}

bool versions_commit_run(struct versions *versions, struct run *before, struct run *after,
                         const struct commit_point *point, struct error *err) {
    struct change change = {0};
    const bool ok = change_set_run(&change, before, after, err) &&
                    versions_commit(versions, &change, point, err);
    change_free(&change);
    return ok;
}
