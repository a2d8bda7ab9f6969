#include "storage/durable/catalog_file.h"

#include "storage/durable/catalog_record.h"
#include "storage/durable/profile_record.h"

#include <inttypes.h>

#define KIND "CRct"

struct path catalog_path(const char *directory, uint64_t number) {
    return number ? path_format("%s/catalog-%" PRIu64, directory, number)
                  : path_format("%s/catalog", directory);
}

struct reading {
    struct catalog *catalog;
    struct profile_edits profiles;
    uint64_t profile_bytes;
};

static bool read_record(void *context, struct cursor *record, struct error *err) {
    struct reading *reading = context;
    if (!catalog_decode(reading->catalog, record, err)) return false;
    reading->profile_bytes += cursor_left(record);
    return profile_edits_decode(&reading->profiles, reading->catalog, record, err);
}

bool catalog_file_open(struct catalog_file *file, struct fs *fs, const char *directory,
                       uint64_t number, uint64_t bytes, struct catalog *catalog,
                       struct error *err) {
    struct reading reading = {.catalog = catalog};
    const struct journal_visitor visitor = {read_record, &reading, bytes};
    const bool ok = journal_open(&file->journal, fs, catalog_path(directory, number).text, KIND,
                                 &visitor, err) &&
                    profiles_apply(&file->profiles, &reading.profiles, err);
    file->number = number;
    file->mark = catalog_mark(catalog);
    file->profile_bytes = reading.profile_bytes;
    profile_edits_free(&reading.profiles);
    return ok;
}

/* Appends those of the file's profiles that `before` lacks, in records of bounded size. */
static bool save_profiles(struct catalog_file *file, const struct catalog *catalog,
                          const struct profiles *before, struct error *err) {
    enum { RECORD_BYTES = 16 << 20 };
    struct profile_scan scan = profiles_scan(file->profiles, 0, UINT64_MAX);
    struct profile_entry entry;
    struct buffer record = {0};
    bool ok = true,
         has_more = file->profiles != before && profile_scan_next_changed(&scan, before, &entry);
    while (ok && has_more) {
        record.size = 0;
        catalog_encode(catalog, CATALOG_EMPTY, CATALOG_EMPTY, &record);
        for (uint64_t previous_key = 0; has_more && record.size < RECORD_BYTES;
             has_more = profile_scan_next_changed(&scan, before, &entry))
            profile_entry_encode(&entry, &previous_key, &record);
        ok =
            buffer_check(&record, err) && journal_append(&file->journal, buffer_text(&record), err);
        file->profile_bytes += record.size;
    }
    buffer_free(&record);
    return ok;
}

bool catalog_file_create(struct catalog_file *file, struct fs *fs, const char *directory,
                         struct text ids, const struct catalog_contents *contents,
                         struct error *err) {
    file->mark = contents->mark;
    file->profiles = profiles_hold(contents->profiles);
    return journal_create(&file->journal, fs, catalog_path(directory, file->number).text, KIND, ids,
                          err) &&
           save_profiles(file, contents->catalog, NULL, err);
}

void catalog_file_close(struct catalog_file *file) {
    journal_close(&file->journal);
    profiles_release(file->profiles);
}

static struct path directory_of(const struct catalog_file *file) {
    return path_parent(file->journal.file.path.text);
}

static void remove_numbered(const struct catalog_file *file, uint64_t number) {
    struct fs *fs = file->journal.file.fs;
    fs->remove(fs, catalog_path(directory_of(file).text, number).text);
}

/* A failure leaves no file behind. */
static bool write_anew(const struct catalog_file *file, const struct catalog_contents *contents,
                       struct catalog_file *next, struct error *err) {
    struct buffer ids = {0};
    if (contents->renamings)
        catalog_encode_erased(contents->catalog, contents->renamings, &ids);
    else
        catalog_encode(contents->catalog, CATALOG_EMPTY, contents->mark, &ids);
    *next = (struct catalog_file){.number = file->number + 1};
    const bool ok = buffer_check(&ids, err) &&
                    catalog_file_create(next, file->journal.file.fs, directory_of(file).text,
                                        buffer_text(&ids), contents, err);
    buffer_free(&ids);
    if (!ok) {
        catalog_file_close(next);
        remove_numbered(file, next->number);
        *next = (struct catalog_file){.number = next->number};
    }
    return ok;
}

static bool append(const struct catalog_file *file, const struct catalog_contents *contents,
                   struct catalog_file *next, struct error *err) {
    *next = *file;
    next->mark = contents->mark;
    next->profiles = profiles_hold(contents->profiles);
    struct buffer ids = {0};
    if (catalog_mark_is_past(next->mark, file->mark))
        catalog_encode(contents->catalog, file->mark, next->mark, &ids);
    const bool ok = buffer_check(&ids, err) &&
                    (!ids.size || journal_append(&next->journal, buffer_text(&ids), err)) &&
                    save_profiles(next, contents->catalog, file->profiles, err);
    buffer_free(&ids);
    return ok;
}

/* Writing it anew whenever it is twice what it needs to be costs each change a constant share. */
static bool is_mostly_stale(const struct catalog_file *file) {
    enum { SMALLEST_REWRITE_BYTES = 4 << 10, BYTES_PER_ID = 8 };
    const uint64_t ids = (uint64_t)file->mark.placements + profiles_count(file->profiles);
    return file->profile_bytes >
           2 * profiles_bytes(file->profiles) + BYTES_PER_ID * ids + SMALLEST_REWRITE_BYTES;
}

bool catalog_file_save(const struct catalog_file *file, struct catalog_contents contents,
                       struct catalog_file *next, struct error *err) {
    if (!catalog_mark_is_past(contents.mark, file->mark)) contents.mark = file->mark;
    if (!contents.profiles) contents.profiles = file->profiles;
    if (contents.renamings) return write_anew(file, &contents, next, err);
    /* A disk that has no room for a second file may still have it for a few more records. */
    if (contents.profiles != file->profiles && is_mostly_stale(file)) {
        if (write_anew(file, &contents, next, err)) return true;
        if (err->code != ERR_DISK_FULL) return false;
    }
    return append(file, &contents, next, err);
}

/* What a failed commit has appended is written over by the next. */
void catalog_file_settle(struct catalog_file *file, struct catalog_file *next, bool is_committed) {
    const bool is_anew = next->number != file->number;
    struct catalog_file *unused = is_committed ? file : next;
    if (is_anew)
        journal_close(&unused->journal);
    else
        file->journal.broken = next->journal.broken;
    profiles_release(unused->profiles);
    if (is_committed) *file = *next;
    if (is_committed && is_anew) remove_numbered(file, file->number - 1);
}

void catalog_file_remove_others(const struct catalog_file *file) {
    if (file->number) remove_numbered(file, file->number - 1);
    remove_numbered(file, file->number + 1);
}
