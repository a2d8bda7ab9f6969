#include "http/api/render.h"

#include "http/api/reply.h"
#include "storage/base/text/escape.h"
#include "storage/base/time/instant.h"

enum {
    MOST_COLUMNS = 1 + MOST_FIELDS + MOST_MEASURES + 1,
    LONGEST_CELL = 6 * LONGEST_VALUE + 2,
    COPY_BYTES = 32
};
enum { LONGEST_ROW = MOST_COLUMNS * (LONGEST_NAME + 4 + LONGEST_CELL) + COPY_BYTES };

/* A stretch of the sheet's `phrases`. */
struct phrase {
    uint32_t offset, size;
};

/* Both formats write the same columns: the bucket, the groups, the measures, and finality. All that
 * repeats from row to row is written once, as a phrase, and then copied
 * (bench: ad_day_by_minute). */
struct sheet {
    const struct answer *answer;
    bool is_csv;
    unsigned column_count;
    const char *names[MOST_COLUMNS];
    struct buffer phrases;
    struct phrase leads[MOST_COLUMNS]; /* what goes before each cell */
    struct phrase *labels[MOST_FIELDS];
    struct phrase endings[2]; /* by finality */

    /* Buckets come in order, so each is mostly the last one again, or on the same day. */
    uint32_t bucket;
    struct zone_period period;
    int64_t day;
    char bucket_text[COPY_BYTES];
    size_t bucket_size;
};

static const char *measure_name(const struct answer *answer, unsigned measure) {
    const bool renamed = answer->request->kind == READ_COUNTS && measure == MEASURE_VALID;
    return renamed ? "count" : answer->sums->schema->measures.items[measure].name;
}

/* What has been added to the phrases since `start`. */
static struct phrase phrase_from(const struct sheet *sheet, size_t start) {
    return (struct phrase){(uint32_t)start, (uint32_t)(sheet->phrases.size - start)};
}

static void add_column(struct sheet *sheet, const char *name) {
    struct buffer *out = &sheet->phrases;
    const size_t start = out->size;
    buffer_add_string(out, sheet->column_count ? "," : sheet->is_csv ? "" : "{");
    if (!sheet->is_csv) {
        json_write_text(out, text_of(name));
        buffer_add_char(out, ':');
    }
    sheet->leads[sheet->column_count] = phrase_from(sheet, start);
    sheet->names[sheet->column_count++] = name;
}

static struct phrase add_label(struct sheet *sheet, struct label label) {
    const size_t start = sheet->phrases.size;
    char digits[U64_DIGITS];
    if (sheet->is_csv)
        escape_for_csv(&sheet->phrases, label.value.size ? label.value : id_text(label.id, digits));
    else if (label.value.size)
        json_write_text(&sheet->phrases, label.value);
    else
        json_write_id(&sheet->phrases, label.id, sheet->answer->request->ids_as_text);
    return phrase_from(sheet, start);
}

static struct phrase add_ending(struct sheet *sheet, bool final) {
    const enum read_kind kind = sheet->answer->request->kind;
    const size_t start = sheet->phrases.size;
    if (kind == READ_COUNTS) buffer_add_string(&sheet->phrases, final ? "true" : "false");
    if (kind == READ_CLICKS)
        add_label(sheet, (struct label){.value = final ? TEXT("final") : TEXT("provisional")});
    buffer_add_string(&sheet->phrases, sheet->is_csv ? "\r\n" : "},");
    return phrase_from(sheet, start);
}

/* A failure shows in `phrases`. */
static void sheet_init(struct sheet *sheet, const struct answer *answer, bool is_csv) {
    const struct read_request *request = answer->request;
    *sheet =
        (struct sheet){.answer = answer, .is_csv = is_csv, .bucket = UINT32_MAX, .day = INT64_MIN};
    if (request->kind != READ_TOP)
        add_column(sheet, request->kind == READ_COUNTS ? "start" : "bucket");
    for (unsigned g = 0; g < request->spec.group_count; g++) {
        const size_t count = answer->sums->labels[g].count;
        add_column(sheet, field_name(answer->sums->schema, request->spec.groups[g]));
        sheet->labels[g] = calloc(count + 1, sizeof *sheet->labels[g]);
        sheet->phrases.failed |= !sheet->labels[g];
        for (size_t i = 0; sheet->labels[g] && i < count; i++)
            sheet->labels[g][i] = add_label(sheet, answer->sums->labels[g].items[i]);
    }
    for (unsigned m = 0; m < answer->sums->schema->measures.count; m++)
        add_column(sheet, measure_name(answer, m));
    if (request->kind != READ_TOP)
        add_column(sheet, request->kind == READ_COUNTS ? "final" : "status");
    for (int final = 0; final <= 1; final++) sheet->endings[final] = add_ending(sheet, final);
    buffer_add(&sheet->phrases, (char[COPY_BYTES]){0}, COPY_BYTES);
}

/* A copy of fixed size is one or two instructions; what it writes past the phrase is written
 * over. */
static char *put(const struct sheet *sheet, char *at, struct phrase phrase) {
    const char *bytes = sheet->phrases.data + phrase.offset;
    memcpy(at, bytes, COPY_BYTES);
    if (phrase.size > COPY_BYTES) memcpy(at, bytes, phrase.size);
    return at + phrase.size;
}

static void name_bucket(struct sheet *sheet, uint32_t bucket) {
    const struct read_request *request = sheet->answer->request;
    const int64_t start = bucket_start(&sheet->answer->sums->buckets, bucket);
    if (start < sheet->period.begin || start >= sheet->period.end)
        sheet->period = zone_period_at(request->spec.zone, start);
    const int64_t local = start + sheet->period.offset, day = divide_down(local, DAY_SECONDS);
    char *at = sheet->bucket_text;
    if (!sheet->is_csv) *at++ = '"';
    at = day == sheet->day ? at + DATE_BYTES : date_format(at, day);
    if (request->kind == READ_COUNTS || request->spec.granularity < BY_DAY ||
        request->spec.granularity == BY_TOTAL)
        at = time_of_day_format(at, local, sheet->period.offset);
    if (!sheet->is_csv) *at++ = '"';
    sheet->bucket = bucket;
    sheet->day = day;
    sheet->bucket_size = (size_t)(at - sheet->bucket_text);
}

static char *put_row(struct sheet *sheet, char *at, size_t row) {
    const struct read_request *request = sheet->answer->request;
    const struct rows *rows = &sheet->answer->sums->rows;
    const struct phrase *lead = sheet->leads;
    const uint32_t bucket = rows->key[0][row];
    if (request->kind != READ_TOP) {
        if (bucket != sheet->bucket) name_bucket(sheet, bucket);
        at = (char *)memcpy(put(sheet, at, *lead++), sheet->bucket_text, COPY_BYTES) +
             sheet->bucket_size;
    }
    for (unsigned g = 0; g < request->spec.group_count; g++)
        at = put(sheet, put(sheet, at, *lead++), sheet->labels[g][rows->key[1 + g][row]]);
    for (unsigned m = 0; m < rows->measures; m++)
        at = u64_to_digits(put(sheet, at, *lead++), rows->measure[m][row]);
    if (request->kind != READ_TOP) at = put(sheet, at, *lead);
    return put(sheet, at, sheet->endings[sheet->answer->sums->final[bucket]]);
}

/* Frees the sheet. */
static void write_rows(struct sheet *sheet, struct buffer *out) {
    enum { USUAL_ROW_BYTES = 96 };
    const size_t count = sheet->answer->sums->rows.count;
    out->failed |=
        sheet->phrases.failed || !buffer_reserve(out, count * USUAL_ROW_BYTES + LONGEST_ROW);
    for (size_t row = 0; row < count && !out->failed; row++) {
        char *at = buffer_reserve(out, LONGEST_ROW);
        if (at) buffer_advance(out, put_row(sheet, at, row));
    }
    for (unsigned g = 0; g < MOST_FIELDS; g++) free(sheet->labels[g]);
    buffer_free(&sheet->phrases);
}

void render_csv(const struct answer *answer, struct buffer *out) {
    struct sheet sheet;
    sheet_init(&sheet, answer, true);
    for (unsigned column = 0; column < sheet.column_count; column++)
        buffer_printf(out, "%s%s", column ? "," : "", sheet.names[column]);
    buffer_add_string(out, "\r\n");
    write_rows(&sheet, out);
}

static void write_heading(const struct answer *answer, struct buffer *out) {
    const struct read_request *request = answer->request;
    const struct span range = buckets_range(&answer->sums->buckets);
    if (answer->subject_name) {
        json_key(out, answer->subject_name);
        json_write_id(out, answer->subject, request->ids_as_text);
    }
    if (request->kind == READ_TOP) {
        json_add_text(out, "by",
                      text_of(field_name(answer->sums->schema, request->spec.groups[0])));
    } else if (request->kind == READ_CLICKS) {
        json_add_text(out, "granularity", text_of(granularity_name(request->spec.granularity)));
    } else if (granularity_seconds(request->spec.granularity)) {
        json_add_number(out, "window_seconds",
                        (uint64_t)granularity_seconds(request->spec.granularity));
    } else {
        json_add_null(out, "window_seconds");
    }
    json_add_instant(out, "from", request->spec.zone, range.from);
    json_add_instant(out, "to", request->spec.zone, range.to);
    json_add_moment(out, "asOf", request->spec.zone, answer->sums->as_of);
}

static void write_list(const struct answer *answer, struct buffer *out) {
    static const char *const names[] = {
        [READ_COUNTS] = "counts", [READ_CLICKS] = "series", [READ_TOP] = "top"};
    struct sheet sheet;
    sheet_init(&sheet, answer, false);
    json_open_array(out, names[answer->request->kind]);
    write_rows(&sheet, out);
    if (answer->sums->rows.count && !out->failed) out->size--; /* the last comma */
    json_close_array(out);
}

static void write_totals(const struct answer *answer, struct buffer *out) {
    json_open_object(out, "totals");
    for (unsigned m = 0; m < answer->sums->schema->measures.count; m++)
        json_add_number(out, measure_name(answer, m), answer->sums->totals[m]);
    json_close_object(out);
}

void render_json(const struct answer *answer, struct buffer *out) {
    const enum read_kind kind = answer->request->kind;
    json_open_object(out, NULL);
    write_heading(answer, out);
    write_list(answer, out);
    if (kind != READ_TOP) write_totals(answer, out);
    const bool final = !memchr(answer->sums->final, false, answer->sums->buckets.count);
    if (kind != READ_COUNTS)
        json_add_text(out, "status", final ? TEXT("final") : TEXT("provisional"));
    json_add_texts(out, "runs", answer->sums->runs.items, answer->sums->runs.count);
    json_add_warnings(out, &answer->sums->warnings);
    json_end_line(out);
}
