#include "ingest/clicks/archive/archive_files.h"

#include "ingest/read/gunzip.h"
#include "storage/base/gzip.h"
#include "storage/base/numbers.h"
#include "storage/base/time/calendar.h"
#include "storage/base/time/instant.h"

#include <inttypes.h>

#define DATA_SUFFIX ".jsonl.gz"

struct path archive_day_path(const struct archive_root *root, int64_t day) {
    return path_format("%s/%.10s", root->path.text, instant_utc(day * DAY_SECONDS).text);
}

struct path archive_file_path(const struct archive_root *root, int64_t hour, int64_t arrival,
                              uint64_t token) {
    const struct instant_text start = instant_utc(hour * HOUR_SECONDS);
    return path_format("%s/%.10s/%.2s/clicks-%" PRId64 "-%016" PRIx64 DATA_SUFFIX, root->path.text,
                       start.text, start.text + DATE_BYTES + 1, arrival, token);
}

/* Readers pass over a name that starts with _. */
bool archive_file_write(struct fs *fs, const char *path, const char *draft_suffix,
                        struct text lines, struct error *err) {
    const struct path folder = path_parent(path),
                      draft = path_format("%s/_%s%s", folder.text, strrchr(path, '/') + 1,
                                          draft_suffix);
    struct buffer packed = {0};
    const bool ok = gzip_whole(lines, &packed, err) &&
                    fs_write_file(fs, draft.text, buffer_text(&packed), err) &&
                    fs_rename(fs, draft.text, path, err) && fs_sync_directory(fs, folder.text, err);
    buffer_free(&packed);
    return ok;
}

bool archive_file_read(struct fs *fs, const char *path, struct buffer *lines, struct error *err) {
    struct text packed;
    if (!fs_map(fs, path, &packed, err)) return false;
    struct gunzip gunzip = {0};
    struct text rest = packed;
    lines->size = 0;
    const bool ok = (is_gzip(packed) || error_set(err, ERR_BAD_BODY, "it is not gzipped")) &&
                    gunzip_some(&gunzip, &rest, lines, SIZE_MAX, err) &&
                    gunzip_check_end(&gunzip, err);
    gunzip_free(&gunzip);
    fs->unmap(fs, packed);
    if (!ok && err->code == ERR_BAD_BODY) err->code = ERR_CORRUPT;
    return ok || error_wrap(err, "%s is damaged", path);
}

static bool is_data_name(struct text name) {
    const size_t suffix = strlen(DATA_SUFFIX);
    return name.size > suffix && name.data[0] != '_' &&
           text_is(text_after(name, name.size - suffix), DATA_SUFFIX);
}

int64_t archive_file_arrival(struct text name) {
    uint64_t arrival;
    const bool is_ours = is_data_name(name) && text_skip(&name, "clicks-") &&
                         text_to_u64(text_split(&name, '-'), &arrival) &&
                         name.size == U64_HEX_DIGITS + strlen(DATA_SUFFIX) && arrival <= UINT32_MAX;
    return is_ours ? (int64_t)arrival : 0;
}

static bool visit_hour(struct fs *fs, const char *folder, archived_file_visit *visit, void *context,
                       struct error *err) {
    struct names names = {0};
    bool ok = fs_names(fs, folder, &names, err);
    for (size_t i = 0; ok && i < names.list.count; i++) {
        const struct path path = path_format("%s/%s", folder, names.list.items[i].data);
        const struct text name = names.list.items[i];
        const struct archived_file file = {.path = path.text,
                                           .name = name.data,
                                           .is_data = is_data_name(name),
                                           .arrival = archive_file_arrival(name)};
        ok = visit(context, &file, err);
    }
    names_free(&names);
    return ok;
}

bool archive_visit_day(const struct archive_root *root, int64_t day, archived_file_visit *visit,
                       void *context, struct error *err) {
    const struct path folder = archive_day_path(root, day);
    struct names hours = {0};
    bool ok = fs_names(root->fs, folder.text, &hours, err);
    for (size_t i = 0; ok && i < hours.list.count; i++)
        ok = visit_hour(root->fs, path_format("%s/%s", folder.text, hours.list.items[i].data).text,
                        visit, context, err);
    names_free(&hours);
    return ok;
}

bool archive_list_days(const struct archive_root *root, struct day_list *days, struct error *err) {
    struct names names = {0};
    bool ok = fs_names(root->fs, root->path.text, &names, err);
    for (size_t i = 0; ok && i < names.list.count; i++) {
        const struct text name = names.list.items[i];
        struct instant date;
        if (name.size == DATE_BYTES && name.data[4] == '-' &&
            instant_parse(name, (struct time_style){.zone = zone_utc()}, &date,
                          &(struct error){0}) &&
            date.is_date)
            ok = list_push(days, date.day, err);
    }
    names_free(&names);
    return ok;
}

static bool remove_file(void *fs, const struct archived_file *file, struct error *err) {
    return fs_remove(fs, file->path, err);
}

/* A folder stays if it has a hidden file, which another writer has yet to finish. */
bool archive_remove_day(const struct archive_root *root, int64_t day, struct error *err) {
    struct fs *fs = root->fs;
    const struct path folder = archive_day_path(root, day);
    if (!archive_visit_day(root, day, remove_file, fs, err)) return false;
    for (unsigned hour = 0; hour < 24; hour++)
        fs->remove(fs, path_format("%s/%02u", folder.text, hour).text);
    fs->remove(fs, folder.text);
    return true;
}
