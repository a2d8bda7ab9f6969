#include "http/render.h"

#include "http/reply.h"
#include "storage/base/escape.h"
#include "storage/base/instant.h"

enum { MOST_COLUMNS = 1 + MOST_FIELDS + MOST_MEASURES + 1, LEAD_BYTES = LONGEST_NAME + 8 };

/* Both formats write the same columns: the bucket, the groups, the measures, and finality. They
 * differ in what goes before each cell, and in how text is quoted. */
struct sheet {
    const struct answer *answer;
    struct buffer *out;
    bool is_csv;
    unsigned column_count;
    const char *names[MOST_COLUMNS];
    struct lead {
        char text[LEAD_BYTES];
        size_t size;
    } leads[MOST_COLUMNS];

    /* Buckets come in order, so each label is mostly the last one again. */
    struct zone_period period;
    int64_t day;
    char date[DATE_BYTES];
};

static const char *measure_name(const struct answer *answer, unsigned measure) {
    const bool renamed = answer->query->kind == QUERY_COUNTS && measure == MEASURE_VALID;
    return renamed ? "count" : answer->schema->measures.items[measure];
}

static void add_column(struct sheet *sheet, const char *name) {
    struct lead *lead = &sheet->leads[sheet->column_count];
    char *end = stpcpy(lead->text, sheet->column_count ? "," : sheet->is_csv ? "" : "{");
    if (!sheet->is_csv) end = stpcpy(stpcpy(stpcpy(end, "\""), name), "\":");
    lead->size = (size_t)(end - lead->text);
    sheet->names[sheet->column_count++] = name;
}

static void sheet_init(struct sheet *sheet, const struct answer *answer, bool is_csv,
                       struct buffer *out) {
    const struct query *query = answer->query;
    *sheet = (struct sheet){.answer = answer, .out = out, .is_csv = is_csv, .day = INT64_MIN};
    if (query->kind != QUERY_TOP)
        add_column(sheet, query->kind == QUERY_COUNTS ? "start" : "bucket");
    for (unsigned g = 0; g < query->group_count; g++)
        add_column(sheet, field_name(answer->schema, query->groups[g]));
    for (unsigned m = 0; m < answer->schema->measures.count; m++)
        add_column(sheet, measure_name(answer, m));
    if (query->kind != QUERY_TOP)
        add_column(sheet, query->kind == QUERY_COUNTS ? "final" : "status");
}

static void write_lead(const struct sheet *sheet, unsigned column) {
    buffer_add(sheet->out, sheet->leads[column].text, sheet->leads[column].size);
}

static void write_bucket(struct sheet *sheet, uint32_t bucket) {
    const struct query *query = sheet->answer->query;
    const int64_t start = bucket_start(&sheet->answer->result->buckets, bucket);
    if (start < sheet->period.begin || start >= sheet->period.end)
        sheet->period = zone_period_at(query->zone, start);
    const int64_t local = start + sheet->period.offset, day = divide_down(local, DAY_SECONDS);
    if (day != sheet->day) date_format(sheet->date, day);
    sheet->day = day;
    char *at = buffer_reserve(sheet->out, INSTANT_BYTES);
    if (!at) return;
    if (!sheet->is_csv) *at++ = '"';
    at = mempcpy(at, sheet->date, DATE_BYTES);
    if (query->kind == QUERY_COUNTS || query->granularity < BY_DAY ||
        query->granularity == BY_TOTAL)
        at = time_of_day_format(at, local, sheet->period.offset);
    if (!sheet->is_csv) *at++ = '"';
    buffer_advance(sheet->out, at);
}

static void write_label(const struct sheet *sheet, struct label label) {
    char digits[U64_DIGITS];
    if (sheet->is_csv)
        escape_for_csv(sheet->out, label.value.size ? label.value : id_text(label.id, digits));
    else if (label.value.size)
        escape_for_json(sheet->out, label.value);
    else
        json_write_id(sheet->out, label.id, sheet->answer->query->ids_as_text);
}

static void write_finality(const struct sheet *sheet, bool final) {
    struct text word = final ? TEXT("\"final\"") : TEXT("\"provisional\"");
    if (sheet->answer->query->kind == QUERY_COUNTS)
        word = final ? TEXT("true") : TEXT("false");
    else if (sheet->is_csv)
        word = (struct text){word.data + 1, word.size - 2};
    buffer_add_text(sheet->out, word);
}

static void write_row(struct sheet *sheet, size_t row) {
    const struct query *query = sheet->answer->query;
    const struct result *result = sheet->answer->result;
    unsigned column = 0;
    if (query->kind != QUERY_TOP) {
        write_lead(sheet, column++);
        write_bucket(sheet, result->rows.key[0][row]);
    }
    for (unsigned g = 0; g < query->group_count; g++) {
        write_lead(sheet, column++);
        write_label(sheet, result->labels[g][result->rows.key[1 + g][row]]);
    }
    for (unsigned m = 0; m < result->rows.measures; m++) {
        write_lead(sheet, column++);
        buffer_add_decimal(sheet->out, result->rows.measure[m][row]);
    }
    if (query->kind != QUERY_TOP) {
        write_lead(sheet, column);
        write_finality(sheet, result->final[result->rows.key[0][row]]);
    }
}

void render_csv(const struct answer *answer, struct buffer *out) {
    struct sheet sheet;
    sheet_init(&sheet, answer, true, out);
    for (unsigned column = 0; column < sheet.column_count; column++) {
        write_lead(&sheet, column);
        buffer_add_string(out, sheet.names[column]);
    }
    for (size_t row = 0; row < answer->result->rows.count; row++) {
        buffer_add_string(out, "\r\n");
        write_row(&sheet, row);
    }
    buffer_add_string(out, "\r\n");
}

static void write_heading(const struct answer *answer, struct buffer *out) {
    const struct query *query = answer->query;
    const struct span range = buckets_range(&answer->result->buckets);
    if (answer->subject_name) {
        json_key(out, answer->subject_name);
        json_write_id(out, answer->subject, query->ids_as_text);
    }
    if (query->kind == QUERY_TOP) {
        json_add_text(out, "by", text_of(field_name(answer->schema, query->groups[0])));
    } else if (query->kind == QUERY_CLICKS) {
        json_add_text(out, "granularity", text_of(granularity_name(query->granularity)));
    } else if (granularity_seconds(query->granularity)) {
        json_add_number(out, "window_seconds", (uint64_t)granularity_seconds(query->granularity));
    } else {
        json_key(out, "window_seconds");
        buffer_add_string(out, "null");
    }
    json_add_instant(out, "from", query->zone, range.from);
    json_add_instant(out, "to", query->zone, range.to);
    json_add_moment(out, "asOf", query->zone, answer->result->as_of);
}

static void write_list(const struct answer *answer, struct buffer *out) {
    static const char *const names[] = {
        [QUERY_COUNTS] = "counts", [QUERY_CLICKS] = "series", [QUERY_TOP] = "top"};
    struct sheet sheet;
    sheet_init(&sheet, answer, false, out);
    json_key(out, names[answer->query->kind]);
    buffer_add_char(out, '[');
    for (size_t row = 0; row < answer->result->rows.count; row++) {
        if (row) buffer_add_char(out, ',');
        write_row(&sheet, row);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_totals(const struct answer *answer, struct buffer *out) {
    json_key(out, "totals");
    buffer_add_char(out, '{');
    for (unsigned m = 0; m < answer->schema->measures.count; m++)
        json_add_number(out, measure_name(answer, m), answer->result->totals[m]);
    buffer_add_char(out, '}');
}

void render_json(const struct answer *answer, struct buffer *out) {
    const enum query_kind kind = answer->query->kind;
    buffer_add_char(out, '{');
    write_heading(answer, out);
    write_list(answer, out);
    if (kind != QUERY_TOP) write_totals(answer, out);
    const bool final = !memchr(answer->result->final, false, answer->result->buckets.count);
    if (kind != QUERY_COUNTS)
        json_add_text(out, "status", final ? TEXT("final") : TEXT("provisional"));
    json_add_texts(out, "runs", answer->result->runs.items, answer->result->runs.count);
    buffer_add_string(out, "}\n");
}
