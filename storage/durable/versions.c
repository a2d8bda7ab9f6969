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

struct survey {
    struct fs *fs;
    const char *directory;
    bool holds_data;
};

/* A store that was cut short while it was being made has only empty journals, and no directory of
 * segments. */
static void look_for_data(void *context, const char *name) {
    struct survey *survey = context;
    struct text bytes;
    uint64_t number;
    survey->holds_data |=
        strcmp(name, SEGMENT_DIRECTORY) == 0 || strcmp(name, CONTROL_FILE_NAME) == 0;
    if (!wal_is_log_name(name, &number) && strcmp(name, "catalog") != 0) return;
    if (survey->fs->map(survey->fs, path_format("%s/%s", survey->directory, name).text, &bytes)) {
        survey->holds_data = true;
        return;
    }
    survey->holds_data |= bytes.size > JOURNAL_HEADER_BYTES;
    survey->fs->unmap(survey->fs, bytes);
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
    struct survey survey = {fs, directory, false};
    if (!fs_list(fs, directory, look_for_data, &survey, err)) return false;
    if (survey.holds_data)
        return error_set(err, ERR_CORRUPT, "%s is missing, though the directory holds data",
                         manifest_path(directory).text);
    struct buffer state = {0};
    manifest_encode_schema(schema, &state);
    const bool ok = write_journals(fs, directory, (struct checkpoint){.first_log = 1},
                                   (struct stamp){0}, &(struct buffer){0}, &state, err);
    buffer_free(&state);
    return ok;
}

static void encode_state(const struct ledger *ledger, const struct snapshot *snapshot,
                         struct buffer *out) {
    manifest_encode_schema(&ledger->schema, out);
    manifest_encode_bookmark(buffer_text(&ledger->bookmark), out);
    manifest_encode_snapshot(snapshot, out);
}

bool ledger_copy(struct ledger *ledger, const char *directory, struct snapshot **snapshot,
                 struct error *err) {
    struct buffer ids = {0}, state = {0};
    pthread_mutex_lock(&ledger->commit_lock);
    const struct stamp stamp = ledger->stamp;
    const struct checkpoint checkpoint = ledger->checkpoint;
    const struct catalog_mark mark = ledger->saved_catalog;
    *snapshot = ledger_snapshot(ledger);
    encode_state(ledger, *snapshot, &state);
    pthread_mutex_unlock(&ledger->commit_lock);
    catalog_encode(ledger->catalog, CATALOG_EMPTY, mark, &ids);
    const bool ok = write_journals(ledger->fs, directory, checkpoint, stamp, &ids, &state, err);
    buffer_free(&ids);
    buffer_free(&state);
    return ok;
}

static bool read_manifest(struct ledger *ledger, const struct schema_wish *wish,
                          struct manifest *manifest, struct error *err) {
    struct fs *fs = ledger->fs;
    const char *directory = ledger->directory;
    const struct journal_visitor visitor = {manifest_read_record, manifest, 0};
    const struct path path = manifest_path(directory);
    if (!journal_open(&ledger->manifest, fs, path.text, MANIFEST_KIND, &visitor, err) &&
        (err->code != ERR_NOT_FOUND || !schema_wish_check(wish, &wish->schema, err) ||
         !create_store(fs, directory, &wish->schema, err) ||
         !journal_open(&ledger->manifest, fs, path.text, MANIFEST_KIND, &visitor, err)))
        return false;
    if (!manifest->schema.measures.count || !manifest->checkpoint.first_log)
        return error_set(err, ERR_CORRUPT, "%s is damaged: it lacks its first record", path.text);
    ledger->schema = manifest->schema;
    ledger->stamp = manifest->stamp;
    ledger->retention_time = manifest->stamp.retention_time;
    ledger->checkpoint = manifest->checkpoint;
    buffer_swap(&ledger->bookmark, &manifest->bookmark);
    /* A killed process may have left a rename that is only in the page cache. */
    return fs_sync_directory(fs, directory, err);
}

static bool check_manifest_is_newest(struct ledger *ledger, struct error *err) {
    const struct control_state *found = &ledger->found;
    const struct path path = manifest_path(ledger->directory);
    if (!control_file_read(ledger->fs, ledger->directory, &ledger->found, err)) return false;
    if (found->store_id && found->store_id != ledger->stamp.store_id)
        return error_set(
            err, ERR_CORRUPT,
            "%s comes from a backup, another store or an earlier release, and not from "
            "this directory; put the right one back, or restore a whole backup into an "
            "empty directory",
            path.text);
    return ledger->stamp.commits >= found->commits ||
           error_set(err, ERR_CORRUPT,
                     "%s is an old copy: it lacks the last %" PRIu64
                     " of the store's changes; put the newest one back, or restore a whole backup "
                     "into an empty directory",
                     path.text, found->commits - ledger->stamp.commits);
}

static bool evolve_schema(struct ledger *ledger, const struct schema_wish *wish,
                          struct error *err) {
    const unsigned measures = ledger->schema.measures.count;
    if (!schema_evolve(&ledger->schema, wish, err) ||
        !schema_wish_check(wish, &ledger->schema, err))
        return false;
    ledger->schema_has_grown = ledger->schema.measures.count > measures;
    return true;
}

static bool read_catalog_record(void *catalog, struct cursor *record, struct error *err) {
    return catalog_decode(catalog, record, err);
}

/* Opening the catalog cuts it to the size that the manifest knows. The rest may be the ids of
 * segments that are set aside, so it is kept with them, if the disk has room. */
static bool keep_longer_catalog(const struct ledger *ledger, const char *path, struct error *err) {
    struct text bytes;
    if (!fs_map(ledger->fs, path, &bytes, err)) return false;
    const bool ok = bytes.size <= ledger->checkpoint.catalog_bytes ||
                    aside_write(ledger->fs, ledger->directory, "catalog-end",
                                text_after(bytes, ledger->checkpoint.catalog_bytes), err) ||
                    err->code == ERR_DISK_FULL;
    ledger->fs->unmap(ledger->fs, bytes);
    return ok;
}

static bool read_catalog(struct ledger *ledger, struct error *err) {
    if (!catalog_create(&ledger->catalog, err)) return false;
    const struct path path = catalog_path(ledger->directory);
    const struct journal_visitor visitor = {read_catalog_record, ledger->catalog,
                                            ledger->checkpoint.catalog_bytes};
    if (!keep_longer_catalog(ledger, path.text, err) ||
        !journal_open(&ledger->catalog_file, ledger->fs, path.text, CATALOG_KIND, &visitor, err)) {
        if (err->code == ERR_NOT_FOUND) err->code = ERR_CORRUPT;
        return false;
    }
    ledger->saved_catalog = catalog_mark(ledger->catalog);
    return true;
}

bool ledger_open(struct ledger *ledger, struct fs *fs, const char *directory,
                 const struct schema_wish *wish, struct error *err) {
    pthread_mutex_init(&ledger->commit_lock, NULL);
    pthread_mutex_init(&ledger->publish_lock, NULL);
    pthread_mutex_init(&ledger->snapshot_lock, NULL);
    ledger->fs = fs;
    ledger->directory = directory;
    struct manifest manifest = {0};
    bool ok = read_manifest(ledger, wish, &manifest, err) &&
              check_manifest_is_newest(ledger, err) && evolve_schema(ledger, wish, err) &&
              read_catalog(ledger, err) &&
              segment_files_open(fs, directory, &ledger->schema, &ledger->files, err) &&
              manifest_restore(&manifest, ledger->files, &ledger->snapshot, err);
    manifest_free(&manifest);
    return ok;
}

/* Replaces the manifest with one that has the whole state in a single record. */
static bool rewrite_manifest(struct ledger *ledger, struct error *err) {
    struct snapshot *snapshot = ledger_snapshot(ledger);
    struct buffer record = {0};
    encode_state(ledger, snapshot, &record);
    manifest_encode_checkpoint(&ledger->checkpoint, &record);
    manifest_encode_stamp(&ledger->stamp, &record);
    const bool ok =
        buffer_check(&record, err) && journal_replace(&ledger->manifest, buffer_text(&record), err);
    ledger->rewritten_bytes = ledger->manifest.size;
    buffer_free(&record);
    snapshot_release(snapshot);
    return ok;
}

bool ledger_start(struct ledger *ledger, struct log_position log, struct error *err) {
    const struct inventory_options inventory = {
        .fs = ledger->fs, .directory = ledger->directory, .files = ledger->files};
    if (!inventory_take(&inventory, ledger->snapshot, err)) return false;

    const bool is_format_1 = !ledger->stamp.store_id;
    if (is_format_1 && !choose_store_id(&ledger->stamp, err)) return false;
    if (is_format_1 || ledger->schema_has_grown) {
        ledger->stamp.commits++;
        if (!rewrite_manifest(ledger, err)) return false;
    }

    /* Last, since it must never be ahead of the manifest. */
    const struct control_state state = {.store_id = ledger->stamp.store_id,
                                        .commits = ledger->stamp.commits,
                                        .log = log,
                                        .arrived = ledger->found.arrived};
    return control_file_open(&ledger->control, ledger->fs, ledger->directory, state, err);
}

void ledger_close(struct ledger *ledger) {
    snapshot_release(ledger->snapshot);
    control_file_close(&ledger->control);
    segment_files_close(ledger->files);
    catalog_free(ledger->catalog);
    journal_close(&ledger->catalog_file);
    journal_close(&ledger->manifest);
    buffer_free(&ledger->bookmark);
}

struct snapshot *ledger_snapshot(struct ledger *ledger) {
    pthread_mutex_lock(&ledger->snapshot_lock);
    struct snapshot *snapshot = snapshot_hold(ledger->snapshot);
    pthread_mutex_unlock(&ledger->snapshot_lock);
    return snapshot;
}

bool ledger_check(struct ledger *ledger, struct error *err) {
    return !ledger->halted ||
           error_set(err, ERR_IO,
                     "writes have stopped after an earlier failure; restart the server");
}

bool ledger_publish(struct ledger *ledger, struct change *change, struct error *err) {
    pthread_mutex_lock(&ledger->publish_lock);
    struct snapshot *old = ledger->snapshot, *next;
    bool ok = snapshot_apply(old, change, &next, err);
    if (ok) {
        pthread_mutex_lock(&ledger->snapshot_lock);
        ledger->snapshot = next;
        pthread_mutex_unlock(&ledger->snapshot_lock);
    }
    pthread_mutex_unlock(&ledger->publish_lock);
    if (ok) snapshot_release(old);
    return ok;
}

/* The catalog's file counts only as far as the manifest says, so it is written first. What a failed
 * commit left beyond that is written over. */
static bool save_catalog(struct ledger *ledger, struct catalog_mark mark, struct error *err) {
    ledger->catalog_file.size = ledger->checkpoint.catalog_bytes;
    if (!catalog_mark_is_past(mark, ledger->saved_catalog)) return true;
    struct buffer record = {0};
    catalog_encode(ledger->catalog, ledger->saved_catalog, mark, &record);
    bool ok = buffer_check(&record, err) &&
              journal_append(&ledger->catalog_file, buffer_text(&record), err);
    buffer_free(&record);
    return ok;
}

static bool write_change(struct ledger *ledger, const struct change *change,
                         const struct progress *progress, struct error *err) {
    const bool has_files =
        !stack_edit_is_empty(&change->stream) || !stack_edit_is_empty(&change->run_files);
    if ((progress && !save_catalog(ledger, progress->catalog, err)) ||
        (has_files && !segment_files_sync(ledger->files, err)))
        return false;
    struct checkpoint checkpoint = ledger->checkpoint;
    struct buffer record = {0}, bookmark = {0};
    if (progress) {
        checkpoint = (struct checkpoint){max_u64(checkpoint.first_log, progress->next_log),
                                         ledger->catalog_file.size,
                                         max_i64(checkpoint.newest_minute, progress->newest_minute),
                                         max_i64(checkpoint.watermark, progress->watermark)};
        manifest_encode_checkpoint(&checkpoint, &record);
        manifest_encode_bookmark(progress->bookmark, &record);
        buffer_add_text(&bookmark, progress->bookmark);
    }
    const struct stamp stamp = {.store_id = ledger->stamp.store_id,
                                .commits = ledger->stamp.commits + 1,
                                .retention_time = ledger->retention_time};
    manifest_encode_change(change, &record);
    manifest_encode_stamp(&stamp, &record);
    bool ok = buffer_check(&record, err) && buffer_check(&bookmark, err) &&
              journal_append(&ledger->manifest, buffer_text(&record), err);
    if (ok && bookmark.size) buffer_swap(&ledger->bookmark, &bookmark);
    buffer_free(&record);
    buffer_free(&bookmark);
    if (ok) {
        ledger->checkpoint = checkpoint;
        ledger->stamp = stamp;
        control_file_note_commits(&ledger->control, stamp.commits);
    }
    if (ok && progress && catalog_mark_is_past(progress->catalog, ledger->saved_catalog))
        ledger->saved_catalog = progress->catalog;
    return ok;
}

/* After a commit, the removed files may go. Once the manifest is broken nobody knows whether the
 * commit happened, so all stay, and the next start-up sorts them out. */
static void hand_over_files(const struct stack_edit *files, bool committed) {
    for (const struct shelf_edit *edit = files->tiers; edit < files->tiers + TIER_COUNT; edit++) {
        for (size_t i = 0; i < edit->removed.count; i++)
            segment_set_disposable(edit->removed.items[i].segment, committed);
        for (size_t i = 0; i < edit->added.count; i++)
            segment_set_disposable(edit->added.items[i].segment, false);
    }
}

/* Rewriting whenever the manifest has doubled costs each change a constant share. */
static void shorten_manifest(struct ledger *ledger) {
    struct error err;
    if (ledger->manifest.size >= 2 * ledger->rewritten_bytes + SMALLEST_REWRITE_BYTES &&
        !rewrite_manifest(ledger, &err))
        log_event(LOG_WARNING, "could not shorten the manifest: %s", err.message);
}

bool ledger_commit(struct ledger *ledger, struct change *change, const struct progress *progress,
                   struct error *err) {
    pthread_mutex_lock(&ledger->commit_lock);
    const bool tried = ledger_check(ledger, err),
               written = tried && write_change(ledger, change, progress, err);
    if (written || (tried && ledger->manifest.broken)) {
        hand_over_files(&change->run_files, written); /* first, as in the manifest */
        hand_over_files(&change->stream, written);
    }
    const bool ok = written && ledger_publish(ledger, change, err);
    if (ok) shorten_manifest(ledger);
    if (ledger->manifest.broken || ok != written) ledger->halted = true;
    pthread_mutex_unlock(&ledger->commit_lock);
    return ok;
}

bool ledger_commit_run(struct ledger *ledger, struct run *before, struct run *after,
                       const struct progress *progress, struct error *err) {
    struct change change = {0};
    const bool ok = change_set_run(&change, before, after, err) &&
                    ledger_commit(ledger, &change, progress, err);
    change_free(&change);
    return ok;
}
