#include "ingest/clicks/click.h"

enum {
    INPUT_VALID = INPUT_MEASURES + MEASURE_VALID,
    INPUT_INVALID = INPUT_MEASURES + MEASURE_INVALID,
};

/* A record being turned into a click. */
struct reading {
    struct recorder *recorder;
    const struct record *record;
    struct row_source source;
    struct error cause;
};

/* One field's value, in whichever member suits it. */
struct meaning {
    struct text text;
    struct instant time;
    uint64_t number;
};

static const char *read_time(struct reading *reading, const struct cell *cell,
                             struct instant *out) {
    if (!instant_parse(text_trim(cell->text), reading->recorder->times, out, &reading->cause))
        return reading->cause.message;
    if (out->seconds < EARLIEST_START) return "is before 2000-01-01";
    return out->is_date ? "has no time of day" : NULL;
}

static const char *interpret(struct reading *reading, unsigned field, const struct cell *cell,
                             struct meaning *out) {
    if (field < ID_KINDS || field == INPUT_CLICK_ID) return cell_as_id(cell, &out->text);
    if (field == INPUT_START) return read_time(reading, cell, &out->time);
    if (field < INPUT_MEASURES) return cell_as_value(cell, &out->text);
    if (field != INPUT_VALID && field != INPUT_INVALID)
        return recorder_read_measure(reading->recorder, field - INPUT_MEASURES, cell, &out->number);
    bool truth;
    const char *fault = cell_as_truth(cell, &truth);
    out->number = truth == (field == INPUT_INVALID);
    return fault;
}

/* False once it has rejected the click. */
static bool read_cell(struct reading *reading, unsigned field, const struct cell *cell,
                      struct meaning *out) {
    *out = (struct meaning){.text = TEXT("")};
    const char *fault = cell ? interpret(reading, field, cell, out) : NULL;
    if (fault)
        recorder_reject(reading->recorder, reading->source, field, cell, REJECT_BAD_VALUE, fault);
    return !fault;
}

static bool read_field(struct reading *reading, unsigned field, struct meaning *out) {
    return read_cell(reading, field, record_cell(reading->record, field), out);
}

static bool read_text(struct reading *reading, unsigned field, struct text *out) {
    struct meaning meaning;
    const bool ok = read_field(reading, field, &meaning);
    *out = meaning.text;
    return ok;
}

static bool check_present(const struct reading *reading, unsigned field, const char *name) {
    if (record_cell(reading->record, field)) return true;
    batch_reject(reading->recorder->batch, reading->source, REJECT_MISSING_FIELD,
                 "the click has no %s; the config's fields can map another name or path to it",
                 name);
    return false;
}

static bool read_verdict(struct reading *reading, bool *is_invalid) {
    struct meaning by_valid, by_invalid;
    if (!read_field(reading, INPUT_VALID, &by_valid) ||
        !read_field(reading, INPUT_INVALID, &by_invalid))
        return false;
    *is_invalid = by_valid.number || by_invalid.number;
    if (by_valid.number == by_invalid.number || !record_cell(reading->record, INPUT_VALID) ||
        !record_cell(reading->record, INPUT_INVALID))
        return true;
    batch_reject(reading->recorder->batch, reading->source, REJECT_BAD_VALUE,
                 "valid and invalid contradict each other");
    return false;
}

static bool check_repeats(struct reading *reading) {
    const struct record *record = reading->record;
    for (unsigned i = 0; i < min_u32(record->repeat_count, MOST_REPEATS); i++) {
        const struct repeat *repeat = &record->repeats[i];
        struct meaning first, again;
        if (!read_field(reading, repeat->field, &first) ||
            !read_cell(reading, repeat->field, &repeat->cell, &again))
            return false;
        if (record->repeat_count <= MOST_REPEATS && text_equal(first.text, again.text) &&
            first.number == again.number && first.time.seconds == again.time.seconds &&
            first.time.nanoseconds == again.time.nanoseconds)
            continue;
        recorder_reject_repeat(reading->recorder, reading->source, record, repeat);
        return false;
    }
    return true;
}

static bool read_fields(struct reading *reading, struct click *click) {
    const struct schema *schema = reading->recorder->rules->schema;
    struct meaning meaning;
    if (!check_present(reading, ID_AD, "ad") || !check_present(reading, INPUT_START, "time") ||
        !read_text(reading, INPUT_CLICK_ID, &click->id) ||
        !read_field(reading, INPUT_START, &meaning) || !read_verdict(reading, &click->is_invalid))
        return false;
    click->time = meaning.time;
    click->given_measures =
        reading->record->present >> INPUT_MEASURES & ((1U << MOST_MEASURES) - 1);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        if (!read_text(reading, kind, &click->ids[kind])) return false;
    for (unsigned d = 0; d < schema->dimensions.count; d++)
        if (!read_text(reading, INPUT_DIMENSIONS + d, &click->values[d])) return false;
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++) {
        if (!read_field(reading, INPUT_MEASURES + m, &meaning)) return false;
        click->measures[m] = meaning.number;
    }
    return check_repeats(reading);
}

bool click_read(struct recorder *recorder, const struct record *record, struct row_source source,
                struct error *err) {
    struct reading reading; /* not zeroed, for its large `cause` */
    reading.recorder = recorder;
    reading.record = record;
    reading.source = source;
    const struct click_sink *sink = recorder->context;
    struct click click;
    return record->present == 1U << INPUT_WATERMARK || !read_fields(&reading, &click) ||
           sink->take(sink->context, &click, err);
}
