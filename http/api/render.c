#include "http/api/render.h"

#include "http/api/reply.h"
#include "storage/base/text/escape.h"
#include "storage/base/time/instant.h"

enum {
    MOST_COLUMNS = 1 + MOST_FIELDS + MOST_MEASURES + 1,
    LONGEST_CELL = 6 * LONGEST_VALUE + 2,
    COPY_BYTES = 32,
    LONGEST_OPENING = 4 * COPY_BYTES + LONGEST_NAME,
};
enum { LONGEST_ROW = MOST_COLUMNS * (LONGEST_NAME + 4 + LONGEST_CELL) + COPY_BYTES };

/* A stretch of the sheet's `phrases`. */
struct phrase {
    uint32_t offset, size;
};

/* Both formats write the same columns: the bucket, the groups, the measures, and finality. All that
 * repeats from row to row is written once, as a phrase, and then copied (bench: ad_day_by_minute).
 * A label's phrase ends with the lead of the next column, and so does a row's opening. */
struct sheet {
    const struct answer *answer;
    bool is_csv;
    unsigned column_count;
    const char *names[MOST_COLUMNS];
    struct buffer phrases;
    struct phrase *labels[MOST_FIELDS];
    struct phrase measure_leads[MOST_MEASURES]; /* what goes before the cell */
    struct phrase endings[2];                   /* by finality */

    /* A row's text up to its first label or sum. Buckets come in order, so one opening serves for
     * many, with the time of day written over it. */
    struct phrase opening, before_bucket, after_bucket;
    size_t clock_place; /* where in the opening; 0 if it shows no time of day */
    struct span alike;  /* the instants with that date and offset */
    int64_t midnight;
};

static const char *measure_name(const struct answer *answer, unsigned measure) {
    const bool renamed = answer->request->kind == READ_COUNTS && measure == MEASURE_VALID;
    return renamed ? "count" : answer->sums->schema->measures.items[measure].name;
}

/* What has been added to the phrases since `start`. */
static struct phrase phrase_from(const struct sheet *sheet, size_t start) {
    return (struct phrase){(uint32_t)start, (uint32_t)(sheet->phrases.size - start)};
}

/* Adds what goes before a column's cell. */
static struct phrase add_lead(struct sheet *sheet, unsigned column) {
    struct buffer *out = &sheet->phrases;
    const size_t start = out->size;
    buffer_add_string(out, column ? "," : sheet->is_csv ? "" : "{");
    if (!sheet->is_csv) {
        json_write_text(out, text_of(sheet->names[column]));
        buffer_add_char(out, ':');
    }
    return phrase_from(sheet, start);
}

static void add_label(struct sheet *sheet, struct label label) {
    char digits[U64_DIGITS];
    if (sheet->is_csv)
        escape_for_csv(&sheet->phrases, label.value.size ? label.value : id_text(label.id, digits));
    else if (label.value.size)
        json_write_text(&sheet->phrases, label.value);
    else
        json_write_id(&sheet->phrases, label.id, sheet->answer->request->ids_as_text);
}

static void add_labels(struct sheet *sheet, unsigned group, unsigned column) {
    const size_t count = sheet->answer->sums->labels[group].count;
    const struct phrase next = add_lead(sheet, column + 1);
    struct buffer *out = &sheet->phrases;
    sheet->labels[group] = calloc(count + 1, sizeof *sheet->labels[group]);
    out->failed |= !sheet->labels[group];
    for (size_t i = 0; !out->failed && i < count; i++) {
        const size_t start = out->size;
        add_label(sheet, sheet->answer->sums->labels[group].items[i]);
        char *room = buffer_reserve(out, next.size);
        if (room) buffer_advance(out, mempcpy(room, out->data + next.offset, next.size));
        sheet->labels[group][i] = phrase_from(sheet, start);
    }
}

static struct phrase add_ending(struct sheet *sheet, bool final) {
    const enum read_kind kind = sheet->answer->request->kind;
    const size_t start = sheet->phrases.size;
    if (kind != READ_TOP) add_lead(sheet, sheet->column_count - 1);
    if (kind == READ_COUNTS) buffer_add_string(&sheet->phrases, final ? "true" : "false");
    if (kind == READ_CLICKS)
        add_label(sheet, (struct label){.value = final ? TEXT("final") : TEXT("provisional")});
    buffer_add_string(&sheet->phrases, sheet->is_csv ? "\r\n" : "},");
    return phrase_from(sheet, start);
}

static void name_columns(struct sheet *sheet) {
    const struct answer *answer = sheet->answer;
    const struct read_request *request = answer->request;
    const char **name = sheet->names;
    if (request->kind != READ_TOP) *name++ = request->kind == READ_COUNTS ? "start" : "bucket";
    for (unsigned g = 0; g < request->spec.group_count; g++)
        *name++ = field_name(answer->sums->schema, request->spec.groups[g]);
    for (unsigned m = 0; m < answer->sums->schema->measures.count; m++)
        *name++ = measure_name(answer, m);
    if (request->kind != READ_TOP) *name++ = request->kind == READ_COUNTS ? "final" : "status";
    sheet->column_count = (unsigned)(name - sheet->names);
}

/* A failure shows in `phrases`. */
static void sheet_init(struct sheet *sheet, const struct answer *answer, bool is_csv) {
    const struct read_request *request = answer->request;
    const enum granularity granularity = request->spec.granularity;
    *sheet = (struct sheet){.answer = answer, .is_csv = is_csv};
    name_columns(sheet);
    unsigned column = request->kind != READ_TOP;
    sheet->opening = sheet->before_bucket = add_lead(sheet, 0);
    sheet->after_bucket = add_lead(sheet, column);
    if (request->kind == READ_COUNTS ||
        (request->kind == READ_CLICKS && (granularity < BY_DAY || granularity == BY_TOTAL)))
        sheet->clock_place = sheet->before_bucket.size + !is_csv + DATE_BYTES + 1;
    for (unsigned g = 0; g < request->spec.group_count; g++) add_labels(sheet, g, column++);
    for (unsigned m = 0; m < answer->sums->schema->measures.count; m++)
        sheet->measure_leads[m] = add_lead(sheet, column++);
    for (int final = 0; final <= 1; final++) sheet->endings[final] = add_ending(sheet, final);
    /* Room for the opening of a row with a bucket, and for a copy to read past any phrase. */
    if (request->kind != READ_TOP) sheet->opening = phrase_from(sheet, sheet->phrases.size);
    buffer_add(&sheet->phrases, (char[LONGEST_OPENING]){0}, LONGEST_OPENING);
}

/* A copy of fixed size is a few instructions; what it writes past the phrase is written over. */
static inline char *put(const char *phrases, char *at, struct phrase phrase) {
    const char *bytes = phrases + phrase.offset;
    memcpy(at, bytes, COPY_BYTES);
    for (size_t done = COPY_BYTES; done < phrase.size; done += COPY_BYTES)
        memcpy(at + done, bytes + done, COPY_BYTES);
    return at + phrase.size;
}

static void write_opening(struct sheet *sheet, int64_t start) {
    const struct zone_period period = zone_period_at(sheet->answer->request->spec.zone, start);
    const int64_t local = start + period.offset, day = divide_down(local, DAY_SECONDS);
    char *const phrases = sheet->phrases.data, text[LONGEST_OPENING + COPY_BYTES];
    char *at = put(phrases, text, sheet->before_bucket);
    if (!sheet->is_csv) *at++ = '"';
    at = date_format(at, day);
    if (sheet->clock_place) at = time_of_day_format(at, local, period.offset);
    if (!sheet->is_csv) *at++ = '"';
    sheet->opening.size = (uint32_t)(put(phrases, at, sheet->after_bucket) - text);
    memcpy(phrases + sheet->opening.offset, text, sheet->opening.size);
    sheet->midnight = day * DAY_SECONDS - period.offset;
    sheet->alike = (struct span){start, min_i64(sheet->midnight + DAY_SECONDS, period.end)};
}

/* What the rows of one bucket share. */
struct frame {
    uint32_t bucket;
    struct phrase opening, ending;
    char clock_face[CLOCK_FACE_BYTES];
};

static inline struct frame frame_for(struct sheet *sheet, uint32_t bucket) {
    const struct sums *sums = sheet->answer->sums;
    const int64_t start = bucket_start(&sums->buckets, bucket);
    if (sheet->answer->request->kind != READ_TOP &&
        (start < sheet->alike.from || start >= sheet->alike.to))
        write_opening(sheet, start);
    struct frame frame = {
        .bucket = bucket, .opening = sheet->opening, .ending = sheet->endings[sums->final[bucket]]};
    if (sheet->clock_place)
        clock_face_format(frame.clock_face, (uint32_t)(start - sheet->midnight));
    return frame;
}

/* Writes rows [first, end). Each cell's place depends on the sizes before it, so a row's values are
 * read before any of it is written (bench: big_account_by_minute). */
VECTORISED static char *put_rows(struct sheet *sheet, char *restrict at, size_t first, size_t end) {
    const struct rows *rows = &sheet->answer->sums->rows;
    const char *const phrases = sheet->phrases.data;
    const unsigned groups = rows->keys - 1, measures = rows->measures;
    const size_t clock_place = sheet->clock_place;
    const struct phrase invalid_lead = sheet->measure_leads[MEASURE_INVALID];
    struct frame frame = {.bucket = UINT32_MAX};
    for (size_t row = first; row < end; row++) {
        if (rows->key[0][row] != frame.bucket) frame = frame_for(sheet, rows->key[0][row]);
        const uint64_t valid = rows->measure[MEASURE_VALID][row],
                       invalid = rows->measure[MEASURE_INVALID][row];
        char *const opening = at;
        at = put(phrases, at, frame.opening);
        if (clock_place) memcpy(opening + clock_place, frame.clock_face, CLOCK_FACE_BYTES);
        for (unsigned g = 0; g < groups; g++)
            at = put(phrases, at, sheet->labels[g][rows->key[1 + g][row]]);
        at = u64_to_digits(put(phrases, u64_to_digits(at, valid), invalid_lead), invalid);
        for (unsigned m = BUILT_IN_MEASURES; m < measures; m++)
            at = amount_to_digits(put(phrases, at, sheet->measure_leads[m]), rows->measure[m][row],
                                  sheet->answer->sums->schema->measures.items[m].decimals);
        at = put(phrases, at, frame.ending);
    }
    return at;
}

/* Frees the sheet. */
static void write_rows(struct sheet *sheet, struct buffer *out) {
    enum { USUAL_ROW_BYTES = 96 };
    const size_t count = sheet->answer->sums->rows.count;
    out->failed |=
        sheet->phrases.failed || !buffer_reserve(out, count * USUAL_ROW_BYTES + LONGEST_ROW);
    for (size_t row = 0, end; row < count && !out->failed; row = end) {
        char *at = buffer_reserve(out, LONGEST_ROW);
        end = min_u64(count, row + (out->capacity - out->size) / LONGEST_ROW);
        if (at) buffer_advance(out, put_rows(sheet, at, row, end));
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
        json_add_amount(out, measure_name(answer, m), answer->sums->totals[m],
                        answer->sums->schema->measures.items[m].decimals);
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
