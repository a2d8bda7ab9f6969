#include "ingest/totals/total.h"

#include "ingest/totals/doubts.h"
#include "ingest/totals/shaped.h"
#include "storage/snapshot/run_spec.h"

/* A record being turned into a total. Each step returns false once it has rejected the row, or has
 * set `err` and `failed`. */
struct row {
    struct recorder *recorder;
    const struct record *record;
    struct total total;
    struct error *err;
    bool failed, has_mark;
};

static inline const struct cell *cell_of(const struct row *row, unsigned field) {
    return record_cell(row->record, field);
}

static bool reject(const struct row *row, unsigned field, const struct cell *cell,
                   enum reject_code code, const char *why) {
    recorder_reject(row->recorder, row->total.source, field, cell, code, why);
    return false;
}

static bool lacks(const struct row *row, const char *what) {
    batch_reject(row->recorder->batch, row->total.source, REJECT_MISSING_FIELD, "the row has no %s",
                 what);
    return false;
}

static bool lacks_field(const struct row *row, unsigned field) {
    recorder_reject_missing(row->recorder, row->record, row->total.source, field);
    return false;
}

static bool read_written_id(struct row *row, enum id_kind kind, const struct cell *cell) {
    struct text text;
    const char *fault = cell_as_id(cell, &text);
    if (fault) return reject(row, kind, cell, REJECT_BAD_VALUE, fault);
    row->has_mark |= id_is_mark(text);
    row->failed =
        !id_from_text(text, &row->recorder->batch->texts, &row->total.ids.ids[kind], row->err);
    return !row->failed;
}

static inline bool read_id(struct row *row, enum id_kind kind, const struct cell *cell) {
    if (cell && cell->kind != CELL_INTEGER) return read_written_id(row, kind, cell);
    row->total.ids.ids[kind] = cell ? id_of_number(cell->integer) : (struct id){0};
    return cell || kind != ID_AD || lacks_field(row, ID_AD);
}

static bool read_instant(const struct row *row, unsigned field, const struct cell *cell,
                         struct instant *out) {
    struct error cause;
    return instant_parse(text_trim(cell->text), row->recorder->times, out, &cause) ||
           reject(row, field, cell, REJECT_BAD_VALUE, cause.message);
}

#define TOO_FAR_AHEAD "is more than an hour ahead of the server's clock"

static bool is_too_far_ahead(const struct recorder *recorder, int64_t instant) {
    return instant > recorder->now + LONGEST_LEAD_SECONDS;
}

/* `why` is NULL if there is none. */
struct fault {
    enum reject_code code;
    const char *why;
};

static struct fault start_fault(const struct recorder *recorder, struct instant start) {
    static const char *const unaligned[] = {"is not a whole minute", "is not a whole hour",
                                            "is not a midnight in UTC"};
    const struct run_spec *run = recorder->run;
    const enum tier tier = recorder->batch->tier;
    if (start.seconds < EARLIEST_START)
        return (struct fault){REJECT_BAD_VALUE, "is before 2000-01-01"};
    if (start.is_date && !(run && run->grain == TIER_DAY))
        return (struct fault){REJECT_BAD_VALUE,
                              "has no time of day; a report by day needs clickroll import"};
    if (start.nanoseconds || start.seconds % window_seconds(tier))
        return (struct fault){REJECT_UNALIGNED, unaligned[tier]};
    if (run && (start.seconds < run->range.from || start.seconds >= run->range.to))
        return (struct fault){REJECT_OUT_OF_RANGE, "is outside the run's range"};
    if (run && run_window_at(run, start.seconds).from != start.seconds)
        return (struct fault){REJECT_UNALIGNED, "is not a midnight in the run's zone"};
    return (struct fault){REJECT_FUTURE,
                          is_too_far_ahead(recorder, start.seconds) ? TOO_FAR_AHEAD : NULL};
}

bool total_start_is_sound(const struct recorder *recorder, struct text text, int64_t *start) {
    struct instant instant;
    struct error ignored;
    if (!instant_parse(text_trim(text), recorder->times, &instant, &ignored)) return false;
    *start = instant.seconds;
    return !start_fault(recorder, instant).why;
}

static bool parse_start(struct row *row, const struct cell *cell) {
    struct instant start;
    if (!read_instant(row, INPUT_START, cell, &start)) return false;
    row->total.start = start.seconds;
    const struct fault fault = start_fault(row->recorder, start);
    return !fault.why || reject(row, INPUT_START, cell, fault.code, fault.why);
}

static inline bool read_start(struct row *row, const struct cell *cell) {
    struct recorder *recorder = row->recorder;
    if (!cell && row->record->given_parts) return lacks_field(row, INPUT_START);
    if (!cell)
        return lacks(
            row,
            "start; --field start=NAME can map another name to it, and raw clicks need clickroll rollup");
    row->total.start = recorder->last_start;
    if (text_equal(cell->text, (struct text){recorder->last_start_text, recorder->last_start_size}))
        return true;
    if (!parse_start(row, cell)) return false;
    if (cell->text.size <= sizeof recorder->last_start_text) {
        memcpy(recorder->last_start_text, cell->text.data, cell->text.size);
        recorder->last_start_size = cell->text.size;
        recorder->last_start = row->total.start;
    }
    return true;
}

static bool read_new_value(struct row *row, unsigned dimension, const struct cell *cell) {
    struct text value = TEXT("");
    const char *fault = cell ? cell_as_value(cell, &value) : NULL;
    if (fault) return reject(row, INPUT_DIMENSIONS + dimension, cell, REJECT_BAD_VALUE, fault);
    row->failed = !interner_add(&row->recorder->batch->values[dimension], value,
                                &row->total.codes[dimension], row->err);
    return !row->failed;
}

/* A value that the batch has already needs no checks (bench: ingest). */
static inline bool read_dimension(struct row *row, unsigned dimension, const struct cell *cell) {
    return (cell && cell->kind != CELL_NESTED &&
            interner_find(&row->recorder->batch->values[dimension], cell->text,
                          &row->total.codes[dimension])) ||
           read_new_value(row, dimension, cell);
}

static inline bool read_measure(struct row *row, unsigned measure, const struct cell *cell) {
    uint64_t *count = &row->total.measures[measure];
    *count = 0;
    const char *fault = cell ? recorder_read_measure(row->recorder, measure, cell, count) : NULL;
    return !fault || reject(row, INPUT_MEASURES + measure, cell, REJECT_BAD_VALUE, fault);
}

/* Reads a field's other spelling, and says whether it is of the same value. */
static bool read_again(struct row *row, unsigned field, const struct cell *cell, bool *same) {
    const struct total *now = &row->total, before = *now;
    const unsigned d = field - INPUT_DIMENSIONS, m = field - INPUT_MEASURES;
    if (field < ID_KINDS)
        return read_id(row, field, cell) &&
               (*same = id_equal(now->ids.ids[field], before.ids.ids[field]), true);
    if (field == INPUT_START)
        return read_start(row, cell) && (*same = now->start == before.start, true);
    if (field < INPUT_MEASURES)
        return read_dimension(row, d, cell) && (*same = now->codes[d] == before.codes[d], true);
    return read_measure(row, m, cell) && (*same = now->measures[m] == before.measures[m], true);
}

static bool given_twice(const struct row *row, const struct repeat *repeat) {
    recorder_reject_repeat(row->recorder, row->total.source, row->record, repeat);
    return false;
}

static bool check_repeats(struct row *row) {
    const struct record *record = row->record;
    if (record->repeat_count > MOST_REPEATS) return given_twice(row, record->repeats);
    for (const struct repeat *repeat = record->repeats;
         repeat < record->repeats + record->repeat_count; repeat++) {
        if (repeat->field > INPUT_WATERMARK) continue; /* a window's end, which isn't stored */
        bool same = false;
        if (repeat->field != INPUT_WATERMARK &&
            !read_again(row, repeat->field, &repeat->cell, &same))
            return false;
        if (!same) return given_twice(row, repeat);
    }
    return true;
}

static bool reject_unknown(const struct row *row, struct text name) {
    recorder_reject_unknown(row->recorder, row->total.source, name);
    return false;
}

static bool check_names(struct row *row) {
    const struct record *record = row->record;
    if (record->has_unknown)
        return reject_unknown(row, (struct text){record->unknown_names, record->unknown_size});
    if (!cell_of(row, INPUT_WATERMARK)) return true;
    if (row->recorder->rules->strict) return reject_unknown(row, TEXT("\"watermark\""));
    row->failed = !recorder_ignore(row->recorder, NULL, TEXT("watermark"), row->err);
    return !row->failed;
}

static bool read_total(struct row *row) {
    const struct schema *schema = row->recorder->rules->schema;
    if (!check_names(row) || !read_id(row, ID_AD, cell_of(row, ID_AD)) ||
        !read_id(row, ID_ACCOUNT, cell_of(row, ID_ACCOUNT)) ||
        !read_id(row, ID_CAMPAIGN, cell_of(row, ID_CAMPAIGN)) ||
        !read_start(row, cell_of(row, INPUT_START)))
        return false;
    for (unsigned d = 0; d < schema->dimensions.count; d++)
        if (!read_dimension(row, d, cell_of(row, INPUT_DIMENSIONS + d))) return false;
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (!read_measure(row, m, cell_of(row, INPUT_MEASURES + m))) return false;
    if (!(row->record->present >> INPUT_MEASURES & ((1U << MOST_MEASURES) - 1)))
        return lacks(row, "measure, such as valid; --field valid=NAME can map another name to it");
    return !row->record->repeat_count || check_repeats(row);
}

static void read_watermark(struct row *row) {
    const struct cell *cell = cell_of(row, INPUT_WATERMARK);
    struct batch *batch = row->recorder->batch;
    struct instant instant;
    if (!read_instant(row, INPUT_WATERMARK, cell, &instant)) return;
    if (is_too_far_ahead(row->recorder, instant.seconds))
        reject(row, INPUT_WATERMARK, cell, REJECT_FUTURE, TOO_FAR_AHEAD);
    else if (check_repeats(row) && row->recorder->rules->watermarks)
        batch->watermark = max_i64(batch->watermark, instant.seconds);
}

bool total_read(struct recorder *recorder, const struct record *record, struct row_source source,
                struct error *err) {
    struct row row; /* not zeroed: it is large, and every part that is used is set */
    row.recorder = recorder;
    row.record = record;
    row.total.source = source;
    row.err = err;
    row.failed = false;
    row.has_mark = record->given_parts && record_has_marked_part(recorder->rules, record);
    if (record->present == 1U << INPUT_WATERMARK) {
        read_watermark(&row);
        return true;
    }
    if (read_total(&row))
        return batch_add(recorder->batch, &row.total, err) &&
               (!(row.has_mark || recorder->others.count || recorder->key_fingerprint ||
                  cell_of(&row, INPUT_END)) ||
                doubts_note(recorder, record, &row.total, row.has_mark, err));
    return !row.failed && recorder_name_reject(recorder, record, source, err);
}

void total_recorder_init(struct recorder *recorder, const struct input_rules *rules,
                         struct batch *batch, int64_t now) {
    recorder_init(recorder, rules, batch, now, total_read);
    recorder->shaped_handler = totals_read_shaped;
    recorder->keeps_others = true;
}
