/* The list of a reply as rows, in JSON or CSV. */
#include "http/api/render/layout.h"
#include "http/api/reply.h"
#include "storage/base/text/escape.h"
#include "storage/base/time/instant.h"

enum {
    COPY_BYTES = 32,
    LONGEST_LEAD = LONGEST_NAME + COPY_BYTES,
    LONGEST_ESCAPE = 6, /* of one byte */
    LONGEST_OPENING = 4 * COPY_BYTES + LONGEST_NAME,
    LONGEST_ROW = MOST_COLUMNS * (LONGEST_LEAD + FIGURE_BYTES) + COPY_BYTES +
                  LONGEST_ESCAPE * (MOST_FIELDS * LONGEST_VALUE + ID_KINDS * LONGEST_PROFILE_NAME),
};

/* A stretch of the sheet's `phrases`. */
struct phrase {
    uint32_t offset, size;
};

/* All that repeats from row to row is written once, as a phrase, and then copied (bench:
 * ad_day_by_minute). A column's lead is what goes before its cell. The phrase of a label or a name
 * ends with the lead of the next column, and so does a row's opening. */
struct sheet {
    const struct answer *answer;
    const struct sums *sums;
    const struct layout *layout;
    bool is_csv;
    struct buffer phrases;
    struct phrase *labels[MOST_FIELDS];
    struct phrase *names[MOST_FIELDS]; /* by row */
    struct phrase figure_leads[MOST_FIGURES], previous_leads[MOST_FIGURES];
    struct phrase endings[2]; /* by finality */

    /* A row's text up to its first label or sum. Buckets mostly come in order, so one opening
     * serves for many, with the time of day written over it. */
    struct phrase opening, before_bucket, after_bucket;
    size_t clock_place; /* where in the opening; 0 if it shows no time of day */
    struct span alike;  /* the instants with that date and offset */
    int64_t midnight;
};

/* What has been added to the phrases since `start`. */
static struct phrase phrase_from(struct sheet *sheet, size_t start) {
    sheet->phrases.failed |= sheet->phrases.size > UINT32_MAX;
    return (struct phrase){(uint32_t)start, (uint32_t)(sheet->phrases.size - start)};
}

static void add_key(struct buffer *out, const char *prefix, const char *name) {
    const char *const parts[] = {"\"", prefix, name, "\":"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) buffer_add_string(out, parts[i]);
}

/* In JSON, the previous figures are an object of their own, which the last column's lead closes. */
static struct phrase add_lead(struct sheet *sheet, unsigned number) {
    const struct layout *layout = sheet->layout;
    const struct reply_column *column = &layout->columns[number];
    struct buffer *out = &sheet->phrases;
    const size_t start = out->size;
    if (sheet->is_csv) {
        buffer_add_string(out, number ? "," : "");
        return phrase_from(sheet, start);
    }
    const bool is_previous = column->cell == CELL_PREVIOUS;
    buffer_add_string(out, !number                                                  ? "{"
                           : column->cell == CELL_FINALITY && layout->previous_name ? "},"
                                                                                    : ",");
    if (is_previous && column->index == 0) {
        add_key(out, "", layout->previous_name);
        buffer_add_char(out, '{');
    }
    add_key(out, is_previous ? "" : column->prefix, column->name);
    return phrase_from(sheet, start);
}

/* Ends the phrase that began at `start` with a copy of `lead`. */
static struct phrase end_with(struct sheet *sheet, size_t start, struct phrase lead) {
    struct buffer *out = &sheet->phrases;
    char *room = buffer_reserve(out, lead.size);
    if (room) buffer_advance(out, mempcpy(room, out->data + lead.offset, lead.size));
    return phrase_from(sheet, start);
}

static struct phrase *allocate_phrases(struct sheet *sheet, size_t count) {
    struct phrase *phrases = calloc(count + 1, sizeof *phrases);
    sheet->phrases.failed |= !phrases;
    return phrases;
}

static void add_labels(struct sheet *sheet, unsigned group, struct phrase next) {
    const size_t count = sheet->sums->labels[group].count;
    struct buffer *out = &sheet->phrases;
    sheet->labels[group] = allocate_phrases(sheet, count);
    for (size_t i = 0; !out->failed && i < count; i++) {
        const size_t start = out->size;
        write_label(sheet->answer, group, sheet->sums->labels[group].items[i], sheet->is_csv, out);
        sheet->labels[group][i] = end_with(sheet, start, next);
    }
}

/* A row mostly has the name that the last row with its label had, and then shares that phrase. */
static void add_names(struct sheet *sheet, unsigned group, struct phrase next) {
    const struct rows *rows = &sheet->sums->rows;
    const struct text *names = sheet->answer->report->names[group];
    struct buffer *out = &sheet->phrases;
    struct phrase *phrases = sheet->names[group] = allocate_phrases(sheet, rows->count);
    /* By label: the number of its last row, from 1; 0 while it has had none. */
    size_t *last_rows = calloc(sheet->sums->labels[group].count + 1, sizeof *last_rows);
    out->failed |= !last_rows;
    for (size_t row = 0; phrases && !out->failed && row < rows->count; row++) {
        size_t *last = &last_rows[rows->key[1 + group][row]];
        if (*last && names[*last - 1].data == names[row].data) {
            phrases[row] = phrases[*last - 1];
            continue;
        }
        const size_t start = out->size;
        (sheet->is_csv ? escape_for_csv : json_write_text)(out, names[row]);
        phrases[row] = end_with(sheet, start, next);
        *last = row + 1;
    }
    free(last_rows);
}

static struct phrase add_ending(struct sheet *sheet, bool is_final) {
    const size_t start = sheet->phrases.size;
    if (sheet->answer->request->kind != READ_TOP) {
        add_lead(sheet, sheet->layout->count - 1);
        write_finality(sheet->answer, is_final, sheet->is_csv, &sheet->phrases);
    }
    buffer_add_string(&sheet->phrases, sheet->is_csv ? "\r\n" : "},");
    return phrase_from(sheet, start);
}

static void add_column(struct sheet *sheet, unsigned number) {
    const struct reply_column *column = &sheet->layout->columns[number];
    switch (column->cell) {
    case CELL_BUCKET: sheet->after_bucket = add_lead(sheet, number + 1); break;
    case CELL_LABEL: add_labels(sheet, column->index, add_lead(sheet, number + 1)); break;
    case CELL_NAME: add_names(sheet, column->index, add_lead(sheet, number + 1)); break;
    case CELL_FIGURE: sheet->figure_leads[column->index] = add_lead(sheet, number); break;
    case CELL_PREVIOUS: sheet->previous_leads[column->index] = add_lead(sheet, number); break;
    case CELL_FINALITY: break;
    }
}

/* A failure shows in `phrases`. */
static void add_phrases(struct sheet *sheet) {
    const enum read_kind kind = sheet->answer->request->kind;
    const enum granularity granularity = sheet->answer->report->granularity;
    sheet->opening = sheet->before_bucket = add_lead(sheet, 0);
    if (kind == READ_COUNTS ||
        (kind == READ_CLICKS && (granularity < BY_DAY || granularity == BY_TOTAL)))
        sheet->clock_place = sheet->before_bucket.size + !sheet->is_csv + DATE_BYTES + 1;
    for (unsigned number = 0; number < sheet->layout->count; number++) add_column(sheet, number);
    for (int final = 0; final <= 1; final++) sheet->endings[final] = add_ending(sheet, final);
    /* Room for the opening of a row with a bucket, and for a copy to read past any phrase. */
    if (kind != READ_TOP) sheet->opening = phrase_from(sheet, sheet->phrases.size);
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
    const struct zone_period period =
        zone_period_at(sheet->answer->request->report.query.time.zone, start);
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
    const struct sums *sums = sheet->sums;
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

/* Writes a row's figures from `first` on. */
static __attribute__((noinline)) char *put_figures(const struct sheet *sheet, char *at,
                                                   const struct rows *rows, size_t row,
                                                   const struct phrase *leads, unsigned first) {
    const struct figures *figures = sheet->answer->request->report.figures;
    uint64_t sums[MOST_MEASURES];
    row_sums(rows, row, sums);
    for (unsigned figure = first; figure < figure_count(figures); figure++) {
        char *const cell = put(sheet->phrases.data, at, leads[figure]);
        at = figure_to_digits(cell, figures, figure, sums);
        if (at == cell && !sheet->is_csv) at = stpcpy(at, "null");
    }
    return at;
}

/* Writes rows [first, end). Each cell's place depends on the sizes before it, so a row's values are
 * read before any of it is written (bench: big_account_by_minute). */
VECTORISED static char *put_rows(struct sheet *sheet, char *restrict at, size_t first, size_t end) {
    const struct report_spec *spec = &sheet->answer->request->report;
    const struct rows *rows = &sheet->sums->rows;
    const char *const phrases = sheet->phrases.data;
    const bool has_more_figures = figure_count(spec->figures) > BUILT_IN_MEASURES,
               compares = spec->compares;
    const unsigned groups = rows->keys - 1;
    const size_t clock_place = sheet->clock_place;
    const struct phrase invalid_lead = sheet->figure_leads[MEASURE_INVALID];
    struct frame frame = {.bucket = UINT32_MAX};
    for (size_t row = first; row < end; row++) {
        if (rows->key[0][row] != frame.bucket) frame = frame_for(sheet, rows->key[0][row]);
        const uint64_t valid = rows->measure[MEASURE_VALID][row],
                       invalid = rows->measure[MEASURE_INVALID][row];
        char *const opening = at;
        at = put(phrases, at, frame.opening);
        if (clock_place) memcpy(opening + clock_place, frame.clock_face, CLOCK_FACE_BYTES);
        for (unsigned g = 0; g < groups; g++) {
            at = put(phrases, at, sheet->labels[g][rows->key[1 + g][row]]);
            if (sheet->names[g]) at = put(phrases, at, sheet->names[g][row]);
        }
        at = u64_to_digits(put(phrases, u64_to_digits(at, valid), invalid_lead), invalid);
        if (has_more_figures)
            at = put_figures(sheet, at, rows, row, sheet->figure_leads, BUILT_IN_MEASURES);
        if (compares)
            at = put_figures(sheet, at, &sheet->answer->report->previous, row,
                             sheet->previous_leads, 0);
        at = put(phrases, at, frame.ending);
    }
    return at;
}

void write_rows(const struct answer *answer, const struct layout *layout, bool is_csv,
                struct buffer *out) {
    enum { USUAL_ROW_BYTES = 96 };
    struct sheet sheet = {
        .answer = answer, .sums = &answer->report->sums, .layout = layout, .is_csv = is_csv};
    add_phrases(&sheet);
    const size_t count = sheet.sums->rows.count;
    out->failed |=
        sheet.phrases.failed || !buffer_reserve(out, count * USUAL_ROW_BYTES + LONGEST_ROW);
    for (size_t row = 0, end; row < count && !out->failed; row = end) {
        char *at = buffer_reserve(out, LONGEST_ROW);
        end = min_u64(count, row + (out->capacity - out->size) / LONGEST_ROW);
        if (at) buffer_advance(out, put_rows(&sheet, at, row, end));
    }
    for (unsigned g = 0; g < MOST_FIELDS; g++) {
        free(sheet.labels[g]);
        free(sheet.names[g]);
    }
    buffer_free(&sheet.phrases);
}
