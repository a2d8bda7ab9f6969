/* Takes erased accounts and ads out of the archive; see upkeep.h. */
#include "ingest/clicks/archive/rewriting.h"
#include "ingest/parse/json/json_object.h"

struct erasing {
    struct rewriting rewriting;
    const struct catalog *catalog;
};

static struct text id_in(const struct record *record, enum id_kind kind) {
    const struct cell *cell = record_cell(record, kind);
    struct text id;
    return cell && !cell_as_id(cell, &id) ? id : TEXT("");
}

static void write_without_owner(struct text line, struct buffer *out) {
    struct line_members member = line_members_of(line);
    while (line_members_next(&member))
        if (!text_is(member.name, "account") && !text_is(member.name, "campaign"))
            buffer_add_text(out, member.whole);
    line_members_end(&member, out);
}

/* A click that names a live account stays even if its ad has since moved to an erased one, since it
 * may back that account's invoices. The Flink job archives a click as it came, so the config's
 * fields apply. */
static bool erase_lines(struct rewriting *rewriting, const struct archived_file *file,
                        struct text lines, struct buffer *out, struct error *err) {
    const struct catalog *catalog = ((struct erasing *)rewriting)->catalog;
    struct input_rules rules = rewriting->format->rules;
    rules.is_standard_form = file->arrival != 0;
    struct recorder recorder;
    struct object_reader reader = {.recorder = &recorder};
    recorder_init(&recorder, &rules, NULL, 0, NULL);
    while (lines.size) {
        const struct text line = take_line(&lines);
        object_reader_start(&reader, line);
        record_clear(&reader.record);
        if (json_take(&reader.json, '{')) object_read(&reader);
        const struct text account = id_in(&reader.record, ID_ACCOUNT),
                          ad = id_in(&reader.record, ID_AD);
        if (rules.is_standard_form && ad_went_with_account(catalog, ad)) continue;
        if (!click_is_erased(catalog, account, ad, account.size))
            buffer_add_text(out, line);
        else if (rules.is_standard_form && ad_outlives_erasures(catalog, ad))
            write_without_owner(line, out);
    }
    recorder_free(&recorder);
    return object_reader_finish(&reader, err);
}

/* A draft that a crash left may have erased clicks too. */
static bool erase_from_file(void *context, const struct archived_file *file, struct error *err) {
    struct rewriting *rewriting = context;
    struct fs *fs = rewriting->archive->root.fs;
    if (file->is_data) return rewriting_file(rewriting, file, &(bool){0}, err);
    return !strstr(file->name, REWRITE_SUFFIX) ||
           (fs_remove(fs, file->path, err) &&
            fs_sync_directory(fs, path_parent(file->path).text, err));
}

static bool note_erasures(struct archive_state *state, const void *count, struct error *err) {
    (void)err;
    state->erasures = *(const uint64_t *)count;
    return true;
}

/* The pass counts as done despite a damaged file, or the whole archive would be read again and
 * again. */
bool archive_erase(struct archive *archive, const struct catalog *catalog,
                   const struct click_format *format, struct error *err) {
    struct erasing erasing = {
        .rewriting = {.archive = archive, .edit = erase_lines, .format = format},
        .catalog = catalog};
    const uint64_t count = erasure_count(catalog);
    struct day_list days = {0};
    rewriting_begin(&erasing.rewriting, "erase");
    bool ok = archive_list_days(&archive->root, &days, err);
    for (size_t i = 0; ok && i < days.count; i++)
        ok = archive_visit_day(&archive->root, days.items[i], erase_from_file, &erasing, err);
    free(days.items);
    /* A store that has never had a click gets no files for them. */
    const bool has_clicks =
        days.count || click_log_extent(archive->log, (struct log_place){0}).has_files;
    ok = ok && (!has_clicks || archive_change_state(archive, note_erasures, &count, err));
    return rewriting_end(&erasing.rewriting, ok, err) ||
           (ok &&
            error_wrap(
                err,
                "all else is erased, but one file must be removed, or put back and erased again"));
}
