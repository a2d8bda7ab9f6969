#include "ingest/clicks/log/log_files.h"

#include "storage/base/numbers.h"
#include "storage/base/secrets.h"

#include <inttypes.h>

struct path log_file_path(const char *directory, struct log_file file) {
    return path_format("%s/log-%010" PRIu64 "-%016" PRIx64, directory, file.number, file.token);
}

static bool parse_name(struct text name, struct log_file *file) {
    if (!text_skip(&name, "log-") || !text_to_u64(text_split(&name, '-'), &file->number) ||
        name.size != U64_HEX_DIGITS)
        return false;
    char *end;
    file->token = strtoull(name.data, &end, 16);
    return !*end;
}

static bool add_file(struct fs *fs, const char *directory, struct log_file file,
                     struct log_files *files, struct error *err) {
    struct text bytes;
    if (!fs_map(fs, log_file_path(directory, file).text, &bytes, err)) return false;
    file.bytes = bytes.size;
    fs->unmap(fs, bytes);
    return list_push(files, file, err);
}

bool log_files_list(struct fs *fs, const char *directory, struct log_files *out,
                    struct error *err) {
    struct names names = {0};
    bool ok = fs_names(fs, directory, &names, err);
    for (size_t i = 0; ok && i < names.list.count; i++) {
        struct log_file file;
        if (parse_name(names.list.items[i], &file)) ok = add_file(fs, directory, file, out, err);
    }
    names_free(&names);
    list_sort(out, compare_u64_at);
    return ok;
}

/* A repair leaves zeros in place of a damaged key. */
bool click_key_read(struct fs *fs, const char *directory, struct click_key *key, bool *is_stored,
                    struct error *err) {
    struct buffer stored = {0};
    const bool ok = journal_read_whole(fs, path_format("%s/" CLICK_KEY_NAME, directory).text,
                                       CLICK_KEY_KIND, &stored, err) ||
                    err->code == ERR_NOT_FOUND;
    *is_stored = stored.size == sizeof *key && load_u64(stored.data);
    if (*is_stored)
        memcpy(key, stored.data, sizeof *key);
    else
        random_bytes(key, sizeof *key);
    buffer_free(&stored);
    return ok;
}

bool click_key_write(struct fs *fs, const char *directory, const struct click_key *key,
                     struct error *err) {
    return journal_write_whole(fs, path_format("%s/" CLICK_KEY_NAME, directory).text,
                               CLICK_KEY_KIND, (struct text){(const char *)key, sizeof *key}, err);
}
