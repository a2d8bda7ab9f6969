#include "storage/durable/wal.h"

#include "storage/durable/catalog_record.h"
#include "storage/durable/profile_record.h"
#include "storage/durable/quarantine.h"
#include "storage/model/checkpoint.h"

#include <inttypes.h>

#define KIND "CRlg"

enum record_tag { TAG_RISES = 1, TAG_PROFILES = 2 };

static struct path log_path(const char *directory, uint64_t number) {
    return path_format("%s/log-%" PRIu64, directory, number);
}

bool wal_is_log_name(const char *name, uint64_t *number) {
    struct text text = text_of(name);
    return text_skip(&text, "log-") && text_to_u64(text, number);
}

bool wal_create(struct fs *fs, const char *directory, uint64_t number, struct error *err) {
    struct journal journal;
    if (!journal_create(&journal, fs, log_path(directory, number).text, KIND, TEXT(""), err))
        return false;
    journal_close(&journal);
    return true;
}

struct replay {
    struct wal *wal;
    struct segment_files *files;
    struct change *change;
    struct profile_edits profiles;
    bool continues; /* the last record said that another log follows */
};

static bool replay_checkpoints(struct wal *wal, struct text bytes, bool is_format_1,
                               struct error *err) {
    if (!is_format_1) return checkpoints_put_all(&wal->checkpoints, bytes, err);
    const struct checkpoint kafka = {.name = TEXT(KAFKA_CHECKPOINT), .value = bytes};
    return !bytes.size || checkpoints_put(&wal->checkpoints, kafka, err);
}

static bool replay_record(void *context, struct cursor *record, struct error *err) {
    struct replay *replay = context;
    struct change *change = replay->change;
    replay->continues = !cursor_left(record);
    if (replay->continues) return true;
    const uint64_t first = cursor_varint(record);
    const bool is_format_1 = first != TAG_RISES && first != TAG_PROFILES;
    const int64_t newest_minute = (int64_t)(is_format_1 ? first : cursor_varint(record));
    change->newest_minute = max_i64(change->newest_minute, newest_minute);
    change->watermark = max_i64(change->watermark, (int64_t)cursor_varint(record));
    if (!replay_checkpoints(replay->wal, cursor_sized(record), is_format_1, err) ||
        !catalog_decode(replay->wal->catalog, record, err))
        return false;
    if (first == TAG_PROFILES)
        return profile_edits_decode(&replay->profiles, replay->wal->catalog, record, err);
    while (cursor_left(record)) {
        struct segment_info info;
        struct segment *segment;
        struct buffer bytes = {0};
        segment_info_decode(&info, record);
        if (info.tier != TIER_MINUTE) return error_set(err, ERR_CORRUPT, "bad tier");
        buffer_add_text(&bytes, cursor_text(record, info.bytes));
        if (!segment_in_memory(replay->files, &info, &bytes, &segment, err) ||
            !level_edit_add(&change->fresh, segment, false, err))
            return false;
    }
    return true;
}

/* Moves on to `next`, which is durable. A failure closes it. */
static bool switch_to(struct wal *wal, struct journal *next, uint64_t number, bool needs_ending,
                      struct error *err) {
    if (needs_ending && !journal_append(&wal->journal, TEXT(""), err)) {
        journal_close(next);
        return false;
    }
    journal_close(&wal->journal);
    wal->journal = *next;
    wal->number = number;
    control_file_note_log(wal->control, wal_position(wal));
    return true;
}

static void note_last_log(void *last, const char *name) {
    uint64_t number;
    if (wal_is_log_name(name, &number)) *(uint64_t *)last = max_u64(*(uint64_t *)last, number);
}

/* The log in hand is sound in itself, but known to have had more records. */
static bool old_copy(const struct wal *wal, struct error *err) {
    return error_set(err, ERR_CORRUPT, "%s is an old copy: it lacks writes that were acknowledged",
                     log_path(wal->directory, wal->number).text);
}

/* A crash leaves no gap in the numbers. A later log means that the manifest is older than it. */
static bool check_no_later_log(struct wal *wal, struct error *err) {
    uint64_t last = 0;
    if (!fs_list(wal->fs, wal->directory, note_last_log, &last, err)) return false;
    if (last <= wal->number) return true;
    wal->number = 0;
    return error_set(err, ERR_CORRUPT,
                     "%s is newer than the manifest; put the newest manifest back, or restore a "
                     "whole backup into an empty directory",
                     log_path(wal->directory, last).text);
}

static bool replay_logs(struct replay *replay, uint64_t first, struct log_position reached,
                        struct error *err) {
    struct wal *wal = replay->wal;
    const struct journal_visitor visitor = {replay_record, replay, 0};
    for (uint64_t number = first;; number++) {
        const bool expected = number == first || replay->continues;
        if (!expected && (wal->number < reached.number ||
                          (wal->number == reached.number && wal->journal.size < reached.bytes)))
            return old_copy(wal, err);
        if (!expected && wal->journal.size == JOURNAL_HEADER_BYTES) break; /* see wal_rotate */
        struct journal next;
        replay->continues = false;
        if (!journal_open(&next, wal->fs, log_path(wal->directory, number).text, KIND, &visitor,
                          err)) {
            if (!expected && err->code == ERR_NOT_FOUND) break;
            if (err->code == ERR_NOT_FOUND) err->code = ERR_CORRUPT;
            wal->number = number;
            return false;
        }
        /* A crash can come between making a log and ending the one before, but no write can. */
        if (!expected && next.size > JOURNAL_HEADER_BYTES) {
            journal_close(&next);
            return old_copy(wal, err);
        }
        wal->unflushed_bytes += next.size - JOURNAL_HEADER_BYTES;
        if (!switch_to(wal, &next, number, !expected, err)) return false;
    }
    return check_no_later_log(wal, err);
}

bool wal_open(struct wal *wal, uint64_t first, struct log_position reached,
              struct segment_files *files, struct change *change, struct error *err) {
    struct replay replay = {.wal = wal, .files = files, .change = change};
    const bool ok = replay_logs(&replay, first, reached, err) &&
                    profiles_apply(&change->profiles, &replay.profiles, err);
    profile_edits_free(&replay.profiles);
    if (!ok) return false;
    wal->logged = catalog_mark(wal->catalog);
    wal_remove_before(wal, first);
    return true;
}

bool wal_is_whole(struct fs *fs, const char *directory, uint64_t number) {
    return journal_ends_in_empty_record(fs, log_path(directory, number).text);
}

/* The later logs go first, so that a crash leaves the damage to be found again. */
bool wal_salvage(struct fs *fs, const char *directory, uint64_t damaged, struct error *err) {
    uint64_t last = 0;
    bool ok =
        wal_is_whole(fs, directory, damaged) || fs_list(fs, directory, note_last_log, &last, err);
    for (; ok && last > damaged; last--)
        ok = quarantine_move(fs, directory, log_path(directory, last).text, err);
    const struct path path = log_path(directory, damaged);
    return ok && fs_sync_directory(fs, directory, err) &&
           quarantine_copy(fs, directory, path.text, err) &&
           journal_salvage(fs, path.text, KIND, err);
}

void wal_close(struct wal *wal) {
    journal_close(&wal->journal);
    buffer_free(&wal->checkpoints);
}

static void encode_head(const struct wal *wal, enum record_tag tag, const struct change *change,
                        struct text checkpoints, struct buffer *out) {
    buffer_add_varint(out, tag);
    buffer_add_varint(out, (uint64_t)change->newest_minute);
    buffer_add_varint(out, (uint64_t)change->watermark);
    buffer_add_sized(out, checkpoints);
    catalog_encode(wal->catalog, wal->logged, catalog_mark(wal->catalog), out);
}

static bool append_record(struct wal *wal, const struct buffer *record, struct error *err) {
    const uint64_t size_before = wal->journal.size;
    if (!buffer_check(record, err) || !journal_append(&wal->journal, buffer_text(record), err))
        return false;
    wal->logged = catalog_mark(wal->catalog);
    wal->unflushed_bytes += wal->journal.size - size_before;
    control_file_note_log(wal->control, wal_position(wal));
    return true;
}

bool wal_append(struct wal *wal, const struct change *change, struct text checkpoints,
                struct error *err) {
    struct buffer record = {0}, newest = {0};
    encode_head(wal, TAG_RISES, change, checkpoints, &record);
    for (size_t i = 0; i < change->fresh.added.count; i++) {
        const struct segment *segment = change->fresh.added.items[i].segment;
        segment_info_encode(&segment->info, &record);
        buffer_add_text(&record, segment_bytes(segment));
    }
    /* Whatever can fail comes before the append, after which the write has happened. */
    const bool ok = buffer_set(&newest, buffer_text(&wal->checkpoints), err) &&
                    checkpoints_put_all(&newest, checkpoints, err) &&
                    append_record(wal, &record, err);
    if (ok) buffer_swap(&wal->checkpoints, &newest);
    buffer_free(&newest);
    buffer_free(&record);
    return ok;
}

bool wal_append_profiles(struct wal *wal, const struct profile_edits *edits, struct error *err) {
    struct buffer record = {0};
    encode_head(wal, TAG_PROFILES, &(struct change){0}, TEXT(""), &record);
    profile_edits_encode(edits, &record);
    const bool ok = append_record(wal, &record, err);
    buffer_free(&record);
    return ok;
}

bool wal_rotate(struct wal *wal, struct error *err) {
    /* A broken log may hold a record that memory doesn't; nothing may be logged after it. */
    if (!journal_check(&wal->journal, err)) return false;
    if (wal->journal.size == JOURNAL_HEADER_BYTES) return true;
    struct journal next;
    struct path path = log_path(wal->directory, wal->number + 1);
    return journal_create(&next, wal->fs, path.text, KIND, TEXT(""), err) &&
           switch_to(wal, &next, wal->number + 1, true, err);
}

struct removal {
    const struct wal *wal;
    uint64_t before;
};

static void remove_if_old(void *context, const char *name) {
    const struct removal *removal = context;
    const struct wal *wal = removal->wal;
    uint64_t number;
    if (wal_is_log_name(name, &number) && number < removal->before)
        wal->fs->remove(wal->fs, log_path(wal->directory, number).text);
}

void wal_remove_before(const struct wal *wal, uint64_t number) {
    wal->fs->list(wal->fs, wal->directory, remove_if_old, &(struct removal){wal, number});
}
