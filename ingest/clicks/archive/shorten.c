/* Shortens the addresses in the archive; see upkeep.h. */
#include "ingest/clicks/archive/rewriting.h"
#include "ingest/clicks/line.h"
#include "storage/base/text/json_writer.h"

struct shortening {
    struct rewriting rewriting;
    const struct rules *rules;
    struct span due;    /* by a file's first arrival */
    int64_t first_left; /* the first arrival of the day's files that still have whole addresses */
};

static bool is_address_name(struct text name) {
    text_skip(&name, IGNORED_PREFIX);
    return names_match(name, TEXT("ip"));
}

/* What isn't an address is left out. It is never the line's first member, since the id is. */
static void write_short_address(const struct line_members *member, struct buffer *out) {
    ip_address address;
    if (member->value.kind != CELL_TEXT || !ip_parse(text_trim(member->value.text), &address))
        return;
    json_add_text(out, NULL, member->name);
    buffer_printf(out, ":\"%s\"", ip_format(ip_shorten(address)).text);
}

static void shorten_line(const struct shortening *shortening, struct text line,
                         struct buffer *out) {
    const char *verdict_name =
        shortening->rewriting.format->traits[INPUT_IN_DATA_CENTRE - FIRST_TRAIT].free_name;
    const bool judges = verdict_name && shortening->rules->settings.networks;
    bool has_address = false, has_verdict = false;
    ip_address address = 0;
    struct line_members member = line_members_of(line);
    while (line_members_next(&member)) {
        if (text_is(member.name, "ip")) has_address = ip_parse(member.value.text, &address);
        const bool is_verdict = judges && text_is(member.name, verdict_name);
        if (is_verdict) has_verdict = !cell_as_truth(&member.value, &(bool){0});
        if (is_address_name(member.name))
            write_short_address(&member, out);
        else if (!is_verdict || has_verdict)
            buffer_add_text(out, member.whole);
    }
    if (judges && has_address && !has_verdict)
        json_add_truth(out, verdict_name, networks_hold(&shortening->rules->networks, address));
    line_members_end(&member, out);
}

static bool shorten_lines(struct rewriting *rewriting, const struct archived_file *file,
                          struct text lines, struct buffer *out, struct error *err) {
    (void)file;
    while (lines.size) shorten_line((struct shortening *)rewriting, take_line(&lines), out);
    return buffer_check(out, err);
}

static bool shorten_file(void *context, const struct archived_file *file, struct error *err) {
    struct shortening *shortening = context;
    bool is_done = file->arrival < shortening->due.from;
    if (!is_done && file->arrival < shortening->due.to &&
        !rewriting_file(&shortening->rewriting, file, &is_done, err))
        return false;
    if (!is_done) shortening->first_left = min_i64(shortening->first_left, file->arrival);
    return true;
}

static bool shorten_day(struct shortening *shortening, int64_t day, struct error *err) {
    struct archive *archive = shortening->rewriting.archive;
    shortening->due.from = archive_begin_shortening(archive, day);
    shortening->first_left = INT64_MAX;
    return archive_visit_day(&archive->root, day, shorten_file, shortening, err) &&
           archive_end_shortening(archive, day, shortening->first_left, err);
}

bool archive_shorten(struct archive *archive, int64_t arrived_by, const struct click_format *format,
                     const struct rules *rules, struct error *err) {
    struct shortening shortening = {
        .rewriting = {.archive = archive, .edit = shorten_lines, .format = format},
        .rules = rules,
        .due.to = arrived_by + 1};
    struct archive_state state;
    rewriting_begin(&shortening.rewriting, "shorten addresses");
    bool ok = archive_copy_state(archive, &state, err);
    for (size_t i = 0; ok && i < state.days.count; i++) {
        const struct archived_day *day = &state.days.items[i];
        if (day->unshortened_since && day->unshortened_since <= arrived_by)
            ok = shorten_day(&shortening, day->day, err);
    }
    archive_state_free(&state);
    return rewriting_end(&shortening.rewriting, ok, err);
}
