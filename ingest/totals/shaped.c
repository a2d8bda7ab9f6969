#include "ingest/totals/shaped.h"

#include "ingest/parse/json/json.h"
#include "ingest/parse/shape.h"
#include "ingest/totals/total.h"

enum { RESERVED_ROWS = 512, MOST_DIGITS = 18 };

/* Each function that takes a value returns its end, or NULL if the row must go to the parser. If
 * memory runs out here, the parser will meet that too. */
struct reading {
    struct recorder *recorder;
    struct batch *batch;
    const struct shape *shape;
    uint64_t delimiters; /* in each byte: the delimiter, or for JSON a quote */
    struct text start;   /* as the last row wrote it */
    struct window window;
};

static inline const char *take_digits(const char *at, uint64_t *value) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    if (is_digit(at[0]) && !is_digit(at[1])) {
        *value = (uint64_t)(at[0] - '0');
        return at + 1;
    }
    unsigned count = json_leading_digits(at, value);
    if (count == 8) {
        uint64_t more;
        const unsigned further = json_leading_digits(at + 8, &more);
        *value = *value * scales[further] + more;
        for (count += further; count >= 16 && count < MOST_DIGITS && is_digit(at[count]); count++)
            *value = 10 * *value + (uint64_t)(at[count] - '0');
    }
    return count && at[0] != '0' ? at + count : NULL;
}

/* The lowest byte of `word` that ends plain text has its top bit set: a quote, a backslash, a
 * control character or a delimiter. */
static inline uint64_t stop_bytes(const struct reading *reading, uint64_t word) {
    const uint64_t ones = UINT64_MAX / 255, quotes = word ^ ones * '"',
                   backslashes = word ^ ones * '\\', others = word ^ reading->delimiters;
    return ((((quotes - ones) | (backslashes - ones) | (word - ones * ' ')) & ~word) |
            ((others - ones) & ~others)) &
           ones * 0x80;
}

static const char *take_value(const struct reading *reading, const struct shape_step *step,
                              const char *at) {
    if (step->is_digits) return take_digits(at, &(uint64_t){0});
    for (size_t size = 0; size <= LONGEST_VALUE; size += 8) {
        const uint64_t stops = stop_bytes(reading, load_u64(at + size));
        if (!stops) continue;
        size += (size_t)__builtin_ctzll(stops) / 8;
        return size ? at + size : NULL;
    }
    return NULL;
}

static struct cell cell_between(const struct reading *reading, const char *at, const char *end) {
    return (struct cell){reading->shape->delimiter ? CELL_CSV : CELL_TEXT, text_between(at, end),
                         0};
}

static const char *take_text_id(const struct reading *reading, const struct shape_step *step,
                                const char *at, struct id *id) {
    const char *const end = take_value(reading, step, at);
    if (!end || *at == ' ' || end[-1] == ' ') return NULL;
    const struct cell cell = cell_between(reading, at, end);
    struct text text;
    struct error ignored;
    return !means_unknown(cell.text) && !id_is_mark(cell.text) && !cell_as_id(&cell, &text) &&
                   id_from_text(text, &reading->batch->texts, id, &ignored)
               ? end
               : NULL;
}

static inline const char *take_id(const struct reading *reading, const struct shape_step *step,
                                  const char *at, struct id *id) {
    if (!step->is_digits) return take_text_id(reading, step, at, id);
    uint64_t number;
    at = take_digits(at, &number);
    *id = id_of_number(number);
    return at;
}

static const char *take_new_start(struct reading *reading, const struct shape_step *step,
                                  const char *at) {
    const char *const end = take_value(reading, step, at);
    int64_t start;
    if (!end || !total_start_is_sound(reading->recorder, text_between(at, end), &start))
        return NULL;
    reading->start = text_between(at, end);
    reading->window = window_at(reading->batch->tier, start);
    return end;
}

/* If the value only begins as the last did, the glue after it won't fit. */
static inline const char *take_start(struct reading *reading, const struct shape_step *step,
                                     const char *at, size_t row) {
    const struct text last = reading->start;
    at = last.size && bytes_equal(at, last.data, last.size) ? at + last.size
                                                            : take_new_start(reading, step, at);
    reading->batch->rows.key[KEY_PARTITION][row] = reading->window.partition;
    reading->batch->rows.key[KEY_SLOT][row] = reading->window.slot;
    return at;
}

static const char *take_any_dimension(const struct reading *reading, const struct shape_step *step,
                                      const char *at, struct interner *values, uint32_t *code) {
    const char *const end = take_value(reading, step, at);
    if (!end || interner_find(values, text_between(at, end), code)) return end;
    const struct cell cell = cell_between(reading, at, end);
    struct text value;
    struct error ignored;
    return !cell_as_value(&cell, &value) && interner_add(values, value, code, &ignored) ? end
                                                                                        : NULL;
}

static inline const char *take_dimension(const struct reading *reading,
                                         const struct shape_step *step, const char *at,
                                         size_t row) {
    const unsigned d = step->field - INPUT_DIMENSIONS;
    struct interner *values = &reading->batch->values[d];
    uint32_t *code = &reading->batch->rows.key[KEY_DIMENSIONS + d][row];
    const uint64_t word = load_u64(at), stops = stop_bytes(reading, word);
    if (stops && !step->is_digits) {
        const unsigned size = (unsigned)__builtin_ctzll(stops) / 8;
        if (interner_find_short(values, word, size, code)) return at + size;
    }
    return take_any_dimension(reading, step, at, values, code);
}

/* Scales the whole part, which ends at `at`, and adds a fraction that needs no rounding. */
static const char *take_decimals(const struct reading *reading, const char *at, unsigned decimals,
                                 uint64_t *amount) {
    const uint64_t scale = power_of_ten(decimals);
    if (*amount > LARGEST_TOTAL / scale) return NULL;
    *amount *= scale;
    if (*at != '.') return at;
    if (reading->recorder->rules->decimal_mark == ',') return NULL;
    uint64_t fraction;
    const unsigned count = json_leading_digits(at + 1, &fraction);
    if (!count || count > decimals || (count == 3 && reading->shape->delimiter == ';')) return NULL;
    *amount += fraction * power_of_ten(decimals - count);
    return at + 1 + count;
}

static inline const char *take_measure(const struct reading *reading, unsigned measure,
                                       const char *at, size_t row) {
    uint64_t *value = &reading->batch->rows.measure[measure][row];
    const unsigned decimals = reading->batch->schema->measures.items[measure].decimals;
    at = take_digits(at, value);
    if (decimals && at) at = take_decimals(reading, at, decimals, value);
    return *value <= LARGEST_TOTAL ? at : NULL;
}

static inline const char *take_row(struct reading *reading, const char *at, size_t row) {
    const struct shape *shape = reading->shape;
    struct batch *batch = reading->batch;
    batch->ids.items[row] = (struct row_ids){0};
    for (const struct shape_step *step = shape->steps, *end = step + shape->count; step < end;
         step++) {
        if (!glue_is_at(&step->lead, at)) return NULL;
        at += step->lead.text.size;
        if (step->field < ID_KINDS)
            at = take_id(reading, step, at, &batch->ids.items[row].ids[step->field]);
        else if (step->field == INPUT_START)
            at = take_start(reading, step, at, row);
        else if (step->field < INPUT_MEASURES)
            at = take_dimension(reading, step, at, row);
        else
            at = take_measure(reading, step->field - INPUT_MEASURES, at, row);
        if (!at) return NULL;
    }
    return glue_is_at(&shape->ending, at) ? at + shape->ending.text.size : NULL;
}

/* Gives the rows from `first` on the dimensions and measures that the shape lacks. */
static void fill_absent(const struct shape *shape, struct rows *rows, size_t first) {
    for (unsigned k = KEY_DIMENSIONS; k < rows->keys; k++)
        if (!(shape->present >> (INPUT_DIMENSIONS + k - KEY_DIMENSIONS) & 1))
            for (size_t i = first; i < rows->count; i++)
                rows->key[k][i] = rows->key[k][shape->batch_row];
    for (unsigned m = 0; m < rows->measures; m++)
        if (!(shape->present >> (INPUT_MEASURES + m) & 1))
            memset(rows->measure[m] + first, 0, (rows->count - first) * sizeof(uint64_t));
}

/* The body has long left the cache, and the CPU's own prefetching stops at the end of each page. */
static inline void prefetch_ahead(const struct shaped_lines *lines) {
    enum { AHEAD_BYTES = 2048, LINE_BYTES = 64, LINES = 3 };
    if (lines->end - lines->at <= AHEAD_BYTES + LINES * LINE_BYTES) return;
    for (size_t i = 0; i < LINES; i++) prefetch(lines->at + AHEAD_BYTES + i * LINE_BYTES);
}

/* Takes rows while they fit the shape and the batch has room. */
VECTORISED static void take_rows(struct reading *reading, struct shaped_lines *lines) {
    const struct shape *shape = reading->shape;
    struct batch *batch = reading->batch;
    const size_t first = batch->rows.count;
    size_t row = first;
    for (const char *next; row < batch->rows.capacity && lines->at < lines->stop &&
                           (size_t)(lines->end - lines->at) >= shape->reach &&
                           (next = take_row(reading, lines->at, row));
         lines->at = next) {
        prefetch_ahead(lines);
        batch->sources.items[row++] =
            row_source(text_between(lines->at, next - shape->line_end_size), lines->line++);
    }
    batch->rows.count = batch->ids.count = batch->sources.count = row;
    fill_absent(shape, &batch->rows, first);
}

bool totals_read_shaped(struct recorder *recorder, const struct shape *shape,
                        struct shaped_lines *lines, struct error *err) {
    struct batch *batch = recorder->batch;
    const uint8_t delimiter = (uint8_t)(shape->delimiter ? shape->delimiter : '"');
    struct reading reading = {.recorder = recorder,
                              .batch = batch,
                              .shape = shape,
                              .delimiters = UINT64_MAX / 255 * delimiter};
    const size_t first = batch->rows.count;
    do {
        if (!batch_reserve(batch, RESERVED_ROWS, err)) return false;
        take_rows(&reading, lines);
    } while (batch->rows.count == batch->rows.capacity);
    /* What a row ignores is in the glue, and so the same as in the row that gave the shape. */
    const uint64_t fingerprint = batch_ignored_fingerprint(batch, shape->batch_row);
    return !fingerprint || batch_set_ignored_fingerprints(batch, first, fingerprint, err);
}
