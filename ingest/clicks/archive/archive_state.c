#include "ingest/clicks/archive/archive_state.h"

#include "storage/base/numbers.h"

static struct path path_in(const char *directory) {
    return path_format("%s/" ARCHIVE_STATE_NAME, directory);
}

bool archive_state_read(struct fs *fs, const char *directory, struct archive_state *state,
                        struct error *err) {
    struct buffer record = {0};
    bool ok = journal_read_whole(fs, path_in(directory).text, ARCHIVE_STATE_KIND, &record, err) ||
              err->code == ERR_NOT_FOUND;
    struct cursor in = cursor_over(buffer_text(&record));
    state->last_log_file = cursor_varint(&in);
    state->erasures = cursor_varint(&in);
    state->first_kept_day = cursor_bounded(&in, UINT32_MAX);
    for (uint32_t left = cursor_bounded(&in, record.size); ok && left > 0; left--) {
        struct archived_day day;
        int64_t *const fields[] = {&day.day, &day.files, &day.unshortened_since,
                                   &day.finalized_files, &day.finalized_at};
        for (size_t i = 0; i < COUNT_OF(fields); i++) *fields[i] = cursor_bounded(&in, UINT32_MAX);
        ok = list_push(&state->days, day, err);
    }
    buffer_free(&record);
    return ok;
}

bool archive_state_write(struct fs *fs, const char *directory, const struct archive_state *state,
                         struct error *err) {
    struct buffer record = {0};
    buffer_add_varint(&record, state->last_log_file);
    buffer_add_varint(&record, state->erasures);
    buffer_add_varint(&record, (uint64_t)state->first_kept_day);
    buffer_add_varint(&record, state->days.count);
    for (size_t d = 0; d < state->days.count; d++) {
        const struct archived_day *day = &state->days.items[d];
        const int64_t fields[] = {day->day, day->files, day->unshortened_since,
                                  day->finalized_files, day->finalized_at};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            buffer_add_varint(&record, (uint64_t)fields[i]);
    }
    const bool ok = buffer_check(&record, err) &&
                    journal_write_whole(fs, path_in(directory).text, ARCHIVE_STATE_KIND,
                                        buffer_text(&record), err);
    buffer_free(&record);
    return ok;
}

bool archive_state_copy(struct archive_state *to, const struct archive_state *from,
                        struct error *err) {
    *to = (struct archive_state){.last_log_file = from->last_log_file,
                                 .erasures = from->erasures,
                                 .first_kept_day = from->first_kept_day};
    for (size_t i = 0; i < from->days.count; i++)
        if (!list_push(&to->days, from->days.items[i], err)) return false;
    return true;
}

void archive_state_free(struct archive_state *state) {
    free(state->days.items);
    *state = (struct archive_state){0};
}

struct archived_day *archive_state_find(const struct archive_state *state, int64_t day) {
    return state->days.count ? bsearch(&day, state->days.items, state->days.count,
                                       sizeof *state->days.items, compare_u64_at)
                             : NULL;
}

struct archived_day *archive_state_add(struct archive_state *state, int64_t day,
                                       struct error *err) {
    if (!archive_state_find(state, day)) {
        if (!list_push(&state->days, (struct archived_day){.day = day}, err)) return NULL;
        list_sort(&state->days, compare_u64_at);
    }
    return archive_state_find(state, day);
}
