#include "http/api/render/layout.h"

#include "http/api/reply.h"
#include "http/api/request/page_parse.h"
#include "storage/base/text/escape.h"

/* Whether the rows have a group or a figure whose name is `prefix` and then `name`. */
static bool is_taken(const struct report_spec *spec, const char *prefix, const char *name) {
    const unsigned groups = spec->query.group_count;
    for (unsigned i = 0; i < groups + figure_count(spec->figures); i++) {
        struct text other =
            text_of(i < groups ? group_name(spec->figures->schema, spec->query.groups[i])
                               : figure_name(spec->figures, i - groups));
        if (text_skip(&other, prefix) && text_is(other, name)) return true;
    }
    return false;
}

static void add(struct layout *layout, struct reply_column column) {
    if (!column.prefix) column.prefix = "";
    layout->columns[layout->count++] = column;
}

static void add_groups(struct layout *layout, const struct answer *answer) {
    const struct report_spec *spec = &answer->request->report;
    for (unsigned g = 0; g < spec->query.group_count; g++) {
        const unsigned group = spec->query.groups[g];
        add(layout, (struct reply_column){.cell = CELL_LABEL,
                                          .index = g,
                                          .name = group_name(spec->figures->schema, group)});
        if (!answer->report->names[g]) continue;
        const char *name = id_name_field(group);
        add(layout, (struct reply_column){.cell = CELL_NAME,
                                          .index = g,
                                          .prefix = is_taken(spec, "", name) ? OWN_NAME_PREFIX : "",
                                          .name = name});
    }
}

static void add_figures(struct layout *layout, const struct read_request *request) {
    const struct report_spec *spec = &request->report;
    for (unsigned f = 0; f < figure_count(spec->figures); f++) {
        const bool is_count = request->kind == READ_COUNTS && f == MEASURE_VALID;
        add(layout,
            (struct reply_column){.cell = CELL_FIGURE,
                                  .index = f,
                                  .name = is_count ? "count" : figure_name(spec->figures, f)});
    }
    if (!spec->compares) return;
    layout->previous_name =
        is_taken(spec, "", "previous") ? OWN_NAME_PREFIX "previous" : "previous";
    for (unsigned f = 0; f < figure_count(spec->figures); f++) {
        const char *name = figure_name(spec->figures, f);
        add(layout, (struct reply_column){.cell = CELL_PREVIOUS,
                                          .index = f,
                                          .prefix = is_taken(spec, "previous_", name)
                                                        ? OWN_NAME_PREFIX "previous_"
                                                        : "previous_",
                                          .name = name});
    }
}

void layout_make(struct layout *layout, const struct answer *answer) {
    const enum read_kind kind = answer->request->kind;
    layout->count = 0;
    layout->previous_name = NULL;
    if (kind != READ_TOP)
        add(layout, (struct reply_column){.cell = CELL_BUCKET,
                                          .name = kind == READ_COUNTS ? "start" : "bucket"});
    add_groups(layout, answer);
    add_figures(layout, answer->request);
    if (kind != READ_TOP)
        add(layout, (struct reply_column){.cell = CELL_FINALITY,
                                          .name = kind == READ_COUNTS ? "final" : "status"});
}

/* An hour or a weekday is held as an id, but is always a number. */
void write_label(const struct answer *answer, unsigned group, struct label label, bool is_csv,
                 struct buffer *out) {
    const struct read_request *request = answer->request;
    char digits[U64_DIGITS];
    if (is_csv)
        escape_for_csv(out, label.value.size ? label.value : id_text(label.id, digits));
    else if (label.value.size)
        json_write_text(out, label.value);
    else
        json_write_id(out, label.id,
                      request->ids_as_text && !group_is_clock(request->report.query.groups[group]));
}

void write_finality(const struct answer *answer, bool is_final, bool is_csv, struct buffer *out) {
    if (answer->request->kind == READ_COUNTS)
        buffer_add_string(out, is_final ? "true" : "false");
    else
        (is_csv ? buffer_add_text : json_write_text)(out, is_final ? TEXT("final")
                                                                   : TEXT("provisional"));
}

void json_add_figure(struct buffer *out, const char *name, const struct figures *figures,
                     unsigned figure, const uint64_t *sums) {
    json_key(out, name);
    char *const at = buffer_reserve(out, FIGURE_BYTES);
    if (!at) return;
    char *const end = figure_to_digits(at, figures, figure, sums);
    buffer_advance(out, end == at ? stpcpy(at, "null") : end);
}
