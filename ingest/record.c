#include "ingest/record.h"

#include "storage/base/instant.h"

enum { LONGEST_LEAD_SECONDS = HOUR_SECONDS };

void recorder_init(struct recorder *recorder, const struct schema *schema, struct batch *batch,
                   int64_t now) {
    *recorder =
        (struct recorder){.schema = schema, .batch = batch, .now = now, .range = {0, INT64_MAX}};
}

void recorder_free(struct recorder *recorder) { interner_free(&recorder->ignored); }

const char *input_field_name(const struct schema *schema, unsigned field) {
    if (field < ID_KINDS) return id_kind_name(field);
    if (field == INPUT_START) return "start";
    return field < INPUT_MEASURES ? schema->dimensions.items[field - INPUT_DIMENSIONS]
                                  : schema->measures.items[field - INPUT_MEASURES];
}

unsigned input_field_find(const struct schema *schema, struct text name) {
    for (unsigned field = 0; field <= INPUT_START; field++)
        if (text_is(name, input_field_name(schema, field))) return field;
    const int dimension = names_find(&schema->dimensions, name),
              measure = names_find(&schema->measures, name);
    if (dimension >= 0) return INPUT_DIMENSIONS + (unsigned)dimension;
    return measure >= 0 ? INPUT_MEASURES + (unsigned)measure : INPUT_UNKNOWN;
}

bool recorder_ignore(struct recorder *recorder, struct text name, struct error *err) {
    name.size = min_u64(name.size, LONGEST_VALUE);
    if (recorder->strict) recorder->unknown_name = name;
    return recorder->strict || recorder->ignored.texts.count == MOST_IGNORED_NAMES ||
           interner_add(&recorder->ignored, name, &(uint32_t){0}, err);
}

/* A row being turned into a total. Each step returns false once it has rejected the row, or has set
 * `err` and `failed`. */
struct row {
    struct recorder *recorder;
    struct total total;
    struct error *err;
    bool failed;
};

/* NULL if the field is absent, null or empty. */
static inline const struct cell *cell_of(const struct row *row, unsigned field) {
    const struct cell *cell = &row->recorder->cells[field];
    return row->recorder->present >> field & 1 && cell->text.size ? cell : NULL;
}

static bool reject(const struct row *row, unsigned field, enum reject_code code, const char *why) {
    const struct cell *cell = &row->recorder->cells[field];
    const char *quote = cell->kind == CELL_TEXT && code == REJECT_BAD_VALUE ? "\"" : "";
    batch_reject(row->recorder->batch, row->total.ids.line, code, "%s %s%.*s%s %s",
                 input_field_name(row->recorder->schema, field), quote, TEXT_SHOWN(cell->text),
                 quote, why);
    return false;
}

static bool lacks(const struct row *row, const char *what) {
    batch_reject(row->recorder->batch, row->total.ids.line, REJECT_MISSING_FIELD,
                 "the row has no %s", what);
    return false;
}

static bool all_digits(struct text text) {
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i])) return false;
    return true;
}

static bool read_written_id(struct row *row, enum id_kind kind, const struct cell *cell) {
    if (cell->kind != CELL_TEXT && !all_digits(cell->text))
        return reject(row, kind, REJECT_BAD_VALUE,
                      "is not an id, which is a whole number from 0 up, or text");
    const char *fault = text_fault(cell->text, true);
    if (fault) return reject(row, kind, REJECT_BAD_VALUE, fault);
    row->failed = !id_from_text(cell->text, &row->recorder->batch->texts, &row->total.ids.ids[kind],
                                row->err);
    return !row->failed;
}

static inline bool read_id(struct row *row, enum id_kind kind) {
    const struct cell *cell = cell_of(row, kind);
    row->total.ids.ids[kind] = cell ? id_of_number(cell->integer) : (struct id){0};
    if (!cell) return kind != ID_AD || lacks(row, "ad");
    return cell->kind == CELL_INTEGER || read_written_id(row, kind, cell);
}

static bool parse_start(struct row *row, struct text text) {
    const struct recorder *recorder = row->recorder;
    static const char *const unaligned[] = {"is not a whole minute", "is not a whole hour",
                                            "is not a midnight in UTC"};
    const enum tier tier = recorder->batch->tier;
    struct instant start;
    struct error cause;
    if (!instant_parse(text, zone_utc(), &start, &cause))
        return reject(row, INPUT_START, REJECT_BAD_VALUE, cause.message);
    if (start.seconds < EARLIEST_START)
        return reject(row, INPUT_START, REJECT_BAD_VALUE, "is before 2000-01-01");
    if (start.is_date && tier != TIER_DAY)
        return reject(row, INPUT_START, REJECT_BAD_VALUE, "has no time of day");
    if (start.nanoseconds || start.seconds % window_seconds(tier))
        return reject(row, INPUT_START, REJECT_UNALIGNED, unaligned[tier]);
    if (start.seconds < recorder->range.from || start.seconds >= recorder->range.to)
        return reject(row, INPUT_START, REJECT_OUT_OF_RANGE, "is outside the run's range");
    if (start.seconds > recorder->now + LONGEST_LEAD_SECONDS)
        return reject(row, INPUT_START, REJECT_FUTURE,
                      "is more than an hour ahead of the server's clock");
    row->total.start = start.seconds;
    return true;
}

static inline bool read_start(struct row *row) {
    struct recorder *recorder = row->recorder;
    const struct cell *cell = cell_of(row, INPUT_START);
    if (!cell) return lacks(row, "start");
    row->total.start = recorder->last_start;
    if (text_equal(cell->text, (struct text){recorder->last_start_text, recorder->last_start_size}))
        return true;
    if (!parse_start(row, text_trim(cell->text))) return false;
    if (cell->text.size <= sizeof recorder->last_start_text) {
        memcpy(recorder->last_start_text, cell->text.data, cell->text.size);
        recorder->last_start_size = cell->text.size;
        recorder->last_start = row->total.start;
    }
    return true;
}

static bool read_new_value(struct row *row, unsigned dimension, const struct cell *cell) {
    const struct text value = cell ? text_trim(cell->text) : TEXT("");
    const char *fault =
        cell && cell->kind == CELL_NESTED ? "is not text" : text_fault(value, false);
    if (fault) return reject(row, INPUT_DIMENSIONS + dimension, REJECT_BAD_VALUE, fault);
    row->failed = !interner_add(&row->recorder->batch->values[dimension],
                                means_unknown(value) ? TEXT("") : value,
                                &row->total.codes[dimension], row->err);
    return !row->failed;
}

/* A value that the batch has already needs no checks (bench: ingest). */
static bool read_dimension(struct row *row, unsigned dimension) {
    const struct cell *cell = cell_of(row, INPUT_DIMENSIONS + dimension);
    return (cell && cell->kind != CELL_NESTED &&
            interner_find(&row->recorder->batch->values[dimension], cell->text,
                          &row->total.codes[dimension])) ||
           read_new_value(row, dimension, cell);
}

static inline bool read_measure(struct row *row, unsigned measure, bool *any) {
    const struct cell *cell = cell_of(row, INPUT_MEASURES + measure);
    uint64_t *count = &row->total.measures[measure];
    *count = cell ? cell->integer : 0;
    *any |= cell != NULL;
    if (!cell || ((cell->kind == CELL_INTEGER || text_to_u64(text_trim(cell->text), count)) &&
                  *count <= LARGEST_TOTAL))
        return true;
    return reject(row, INPUT_MEASURES + measure, REJECT_BAD_VALUE,
                  "is not a whole number from 0 to 2^48 - 1");
}

static bool check_names(const struct row *row) {
    const struct recorder *recorder = row->recorder;
    const unsigned field = recorder->clashing_field;
    if (recorder->unknown_name.data) {
        batch_reject(
            recorder->batch, row->total.ids.line, REJECT_UNKNOWN_FIELD,
            "the field \"%.*s\" is unknown; if it tells keys apart, it must be a dimension",
            TEXT_SHOWN(recorder->unknown_name));
        return false;
    }
    if (field == INPUT_UNKNOWN) return true;
    batch_reject(recorder->batch, row->total.ids.line, REJECT_BAD_VALUE,
                 "%s is given twice, as %.*s and as %.*s",
                 input_field_name(recorder->schema, field), TEXT_SHOWN(recorder->cells[field].text),
                 TEXT_SHOWN(recorder->clashing_text));
    return false;
}

static bool read_total(struct row *row) {
    const struct schema *schema = row->recorder->schema;
    if (!check_names(row) || !read_id(row, ID_AD) || !read_id(row, ID_ACCOUNT) ||
        !read_id(row, ID_CAMPAIGN) || !read_start(row))
        return false;
    for (unsigned d = 0; d < schema->dimensions.count; d++)
        if (!read_dimension(row, d)) return false;
    bool any = false;
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (!read_measure(row, m, &any)) return false;
    return any || lacks(row, "measure, such as valid");
}

bool recorder_end_row(struct recorder *recorder, uint32_t line, struct error *err) {
    struct row row; /* not zeroed: it is large, and every part that is used is set */
    row.recorder = recorder;
    row.total.ids.line = line;
    row.err = err;
    row.failed = false;
    return read_total(&row) ? batch_add(recorder->batch, &row.total, err) : !row.failed;
}
