#include "http/api/render/layout.h"
#include "http/api/reply.h"

void render_csv(const struct answer *answer, struct buffer *out) {
    struct layout layout;
    layout_make(&layout, answer);
    for (unsigned i = 0; i < layout.count; i++)
        buffer_printf(out, "%s%s%s", i ? "," : "", layout.columns[i].prefix,
                      layout.columns[i].name);
    buffer_add_string(out, "\r\n");
    write_rows(answer, &layout, true, out);
}

static void write_subject(const struct answer *answer, struct buffer *out) {
    const struct read_request *request = answer->request;
    const struct read_subject subject = request->subject;
    if (subject.kind == NO_SUBJECT) return;
    json_key(out, id_kind_name(subject.kind));
    (request->ids_as_text ? json_write_text : json_write_id_text)(out, subject.id);
    if (request->report.has_names)
        json_add_text(out, id_name_field(subject.kind), answer->subject_name);
}

static void write_granularity(const struct answer *answer, struct buffer *out) {
    const struct read_request *request = answer->request;
    const enum granularity granularity = answer->report->granularity;
    if (request->kind == READ_CLICKS || request->report.chooses_granularity)
        json_add_text(out, "granularity", text_of(granularity_name(granularity)));
    if (request->kind != READ_COUNTS) return;
    if (granularity_seconds(granularity))
        json_add_number(out, "window_seconds", (uint64_t)granularity_seconds(granularity));
    else
        json_add_null(out, "window_seconds");
}

static void write_heading(const struct answer *answer, struct buffer *out) {
    const struct read_request *request = answer->request;
    const struct query_spec *query = &request->report.query;
    const struct sums *sums = &answer->report->sums;
    write_subject(answer, out);
    if (request->kind == READ_TOP)
        json_add_text(out, "by", text_of(field_name(sums->schema, query->groups[0])));
    else
        write_granularity(answer, out);
    json_add_text(out, "tz", text_of(request->zone_name));
    json_add_instant(out, "from", query->time.zone, buckets_range(&sums->buckets).from);
    json_add_instant(out, "to", query->time.zone, buckets_range(&sums->buckets).to);
    json_add_moment(out, "asOf", query->time.zone, sums->as_of);
}

static void write_list(const struct answer *answer, const struct layout *layout,
                       struct buffer *out) {
    static const char *const names[] = {
        [READ_COUNTS] = "counts", [READ_CLICKS] = "series", [READ_TOP] = "top"};
    if (answer->request->format == FORMAT_COLUMNS) {
        json_open_object(out, names[answer->request->kind]);
        write_columns(answer, layout, out);
        json_close_object(out);
        return;
    }
    json_open_array(out, names[answer->request->kind]);
    write_rows(answer, layout, false, out);
    if (answer->report->sums.rows.count && !out->failed) out->size--; /* the last comma */
    json_close_array(out);
}

static void write_totals(const struct answer *answer, const struct layout *layout,
                         struct buffer *out) {
    const struct report *report = answer->report;
    const struct figures *figures = answer->request->report.figures;
    json_open_object(out, "totals");
    for (const struct reply_column *column = layout->columns;
         column < layout->columns + layout->count; column++)
        if (column->cell == CELL_FIGURE)
            json_add_figure(out, column->name, figures, column->index, report->sums.totals);
    if (layout->previous_name) {
        json_open_object(out, layout->previous_name);
        for (unsigned f = 0; f < figure_count(figures); f++)
            json_add_figure(out, figure_name(figures, f), figures, f, report->previous_totals);
        json_close_object(out);
    }
    json_close_object(out);
}

static void write_status(const struct answer *answer, bool is_final, struct buffer *out) {
    json_key(out, "status");
    write_finality(answer, is_final, false, out);
}

static void write_previous_range(const struct answer *answer, struct buffer *out) {
    const struct report_spec *spec = &answer->request->report;
    const struct zone *zone = spec->query.time.zone;
    json_open_object(out, "previous");
    json_add_instant(out, "from", zone, spec->previous_from);
    json_add_instant(out, "to", zone, buckets_range(&answer->report->sums.buckets).from);
    write_status(answer, answer->report->previous_is_final, out);
    json_close_object(out);
}

void render_json(const struct answer *answer, struct buffer *out) {
    const enum read_kind kind = answer->request->kind;
    const struct sums *sums = &answer->report->sums;
    struct layout layout;
    layout_make(&layout, answer);
    json_open_object(out, NULL);
    write_heading(answer, out);
    write_list(answer, &layout, out);
    if (kind == READ_CLICKS) json_add_number(out, "matched", answer->report->matched);
    if (kind != READ_TOP) write_totals(answer, &layout, out);
    if (kind != READ_COUNTS)
        write_status(answer, !memchr(sums->final, false, sums->buckets.count), out);
    if (answer->request->report.compares) write_previous_range(answer, out);
    json_add_texts(out, "runs", sums->runs.items, sums->runs.count);
    json_add_warnings(out, &sums->warnings);
    json_end_line(out);
}
