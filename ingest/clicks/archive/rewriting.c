#include "ingest/clicks/archive/rewriting.h"

void rewriting_begin(struct rewriting *rewriting, const char *job_name) {
    job_begin(&rewriting->job, rewriting->archive->jobs, job_name);
    progress_begin(&rewriting->job.progress, "rewriting the archive", 0, false);
}

bool rewriting_file(struct rewriting *rewriting, const struct archived_file *file, bool *is_done,
                    struct error *err) {
    struct fs *fs = rewriting->archive->root.fs;
    struct buffer before = {0}, after = {0};
    *is_done = archive_file_read(fs, file->path, &before, err) &&
               rewriting->edit(rewriting, file, buffer_text(&before), &after, err) &&
               buffer_check(&after, err) &&
               (text_equal(buffer_text(&before), buffer_text(&after)) ||
                archive_file_write(fs, file->path, REWRITE_SUFFIX, buffer_text(&after), err));
    buffer_free(&before);
    buffer_free(&after);
    if (!*is_done && err->code != ERR_CORRUPT) return false;
    if (!*is_done && !rewriting->damage.code) rewriting->damage = *err;
    progress_add(&rewriting->job.progress, 1);
    return job_step(&rewriting->job, err);
}

bool rewriting_end(struct rewriting *rewriting, bool ok, struct error *err) {
    job_end(&rewriting->job);
    if (ok && rewriting->damage.code) *err = rewriting->damage;
    return ok && !rewriting->damage.code;
}

struct text take_line(struct text *lines) {
    const char *end = memchr(lines->data, '\n', lines->size);
    const struct text line = end ? text_between(lines->data, end + 1) : *lines;
    *lines = text_after(*lines, line.size);
    return line;
}

struct line_members line_members_of(struct text line) {
    return (struct line_members){.json = {.at = line.data, .end = line.data + line.size},
                                 .whole = {line.data, 0}};
}

bool line_members_next(struct line_members *members) {
    struct json *json = &members->json;
    const char *const lead = json->at;
    if (!json_take(json, members->whole.size ? ',' : '{') || !json_name(json, &members->name) ||
        !json_any_value(json, &members->value))
        return false;
    members->whole = text_between(lead, json->at);
    return true;
}

void line_members_end(struct line_members *members, struct buffer *out) {
    buffer_add_text(out,
                    text_between(members->whole.data + members->whole.size, members->json.end));
    out->failed |= members->json.out_of_memory;
    arena_free(&members->json.strings);
}
