#include "storage/durable/control_file.h"

#include "storage/base/buffer.h"
#include "storage/base/checksum.h"
#include "storage/base/log.h"

#define KIND "CRcf"

enum { VERSION = 2, CHECKED_BYTES = 56, FILE_BYTES = 64 };

static struct path path_in(const char *directory) {
    return path_format("%s/" CONTROL_FILE_NAME, directory);
}

static bool decode(struct text bytes, struct control_state *out) {
    if (bytes.size != FILE_BYTES || memcmp(bytes.data, KIND, 4) != 0 ||
        checksum((struct text){bytes.data, CHECKED_BYTES}, 0) !=
            load_u64(bytes.data + CHECKED_BYTES))
        return false;
    struct cursor in = cursor_over(text_after(bytes, 8));
    out->store_id = cursor_u64(&in);
    out->commits = cursor_u64(&in);
    out->log.number = cursor_u64(&in);
    out->log.bytes = cursor_u64(&in);
    out->arrived.newest_minute = (int64_t)cursor_u64(&in);
    out->arrived.watermark = (int64_t)cursor_u64(&in);
    return true;
}

bool control_file_read(struct fs *fs, const char *directory, struct control_state *out,
                       struct error *err) {
    const struct path path = path_in(directory);
    struct text bytes;
    *out = (struct control_state){0};
    if (!fs_map(fs, path.text, &bytes, err)) return err->code == ERR_NOT_FOUND;
    if (!decode(bytes, out) && bytes.size)
        log_event(LOG_WARNING,
                  "%s is damaged, so it can't show that the other files are the newest", path.text);
    fs->unmap(fs, bytes);
    return true;
}

static bool write_state(struct control_file *control, struct error *err) {
    const struct control_state *state = &control->state;
    uint64_t words[FILE_BYTES / sizeof(uint64_t)] = {load_u32(KIND) | (uint64_t)VERSION << 32,
                                                     state->store_id,
                                                     state->commits,
                                                     state->log.number,
                                                     state->log.bytes,
                                                     (uint64_t)state->arrived.newest_minute,
                                                     (uint64_t)state->arrived.watermark};
    words[CHECKED_BYTES / sizeof *words] = checksum((struct text){(char *)words, CHECKED_BYTES}, 0);
    return file_write(&control->file, 0, (struct text){(char *)words, FILE_BYTES}, err);
}

/* A file that is there is written over in place, which a full disk still allows. */
bool control_file_open(struct control_file *control, struct fs *fs, const char *directory,
                       struct control_state state, struct error *err) {
    pthread_mutex_init(&control->lock, NULL);
    control->state = state;
    bool exists;
    const bool ok = fs_has(fs, directory, TEXT(CONTROL_FILE_NAME), &exists, err) &&
                    file_open(&control->file, fs, path_in(directory).text,
                              exists ? FS_UPDATE : FS_CREATE, err) &&
                    write_state(control, err) && file_truncate(&control->file, FILE_BYTES, err) &&
                    file_sync(&control->file, err) && fs_sync_directory(fs, directory, err);
    if (!ok) file_close(&control->file);
    return ok;
}

void control_file_close(struct control_file *control) {
    struct error ignored;
    if (control->file.fs && write_state(control, &ignored)) file_sync(&control->file, &ignored);
    file_close(&control->file);
}

static void note(struct control_file *control, void *field, const void *value, size_t size) {
    if (!control->file.fs) return;
    struct error ignored;
    pthread_mutex_lock(&control->lock);
    memcpy(field, value, size);
    write_state(control, &ignored);
    pthread_mutex_unlock(&control->lock);
}

void control_file_note_commits(struct control_file *control, uint64_t commits) {
    note(control, &control->state.commits, &commits, sizeof commits);
}

void control_file_note_log(struct control_file *control, struct log_position log) {
    note(control, &control->state.log, &log, sizeof log);
}

void control_file_note_arrivals(struct control_file *control, struct stream_time arrived) {
    note(control, &control->state.arrived, &arrived, sizeof arrived);
}
