#include "ingest/clicks/click.h"

enum {
    INPUT_VALID = INPUT_MEASURES + MEASURE_VALID,
    INPUT_INVALID = INPUT_MEASURES + MEASURE_INVALID,
};

#define YEAR_2100 INT64_C(4102444800)

/* A record being turned into a click. */
struct reading {
    struct recorder *recorder;
    const struct click_reader *reader;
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

static bool has_counts(const struct reading *reading) {
    return click_format_has_counts(reading->reader->format);
}

/* On the night that the clock is set back, a report has one row for both of the hours that share a
 * name. That row goes into the first. */
static bool read_repeated_hour(const struct reading *reading, struct text text,
                               struct instant *out) {
    struct time_style style = reading->recorder->times;
    const struct zone *zone = style.zone;
    style.zone = zone_utc();
    if (!has_counts(reading) || !instant_parse(text, style, out, &(struct error){0}) ||
        zone_occurrences(zone, out->seconds) != 2)
        return false;
    out->seconds = zone_first_instant(zone, out->seconds);
    return true;
}

static const char *read_time(struct reading *reading, const struct cell *cell,
                             struct instant *out) {
    if (!instant_parse(text_trim(cell->text), reading->recorder->times, out, &reading->cause) &&
        !read_repeated_hour(reading, text_trim(cell->text), out))
        return reading->cause.message;
    if (out->seconds < EARLIEST_START) return "is before 2000-01-01";
    if (out->seconds >= YEAR_2100)
        return "is in the year 2100 or later; if it is no epoch time, write it as 2026-10-14T10:00Z";
    return out->is_date && !has_counts(reading) ? "has no time of day" : NULL;
}

static const char *interpret(struct reading *reading, unsigned field, const struct cell *cell,
                             struct meaning *out) {
    if (field < ID_KINDS || field == INPUT_CLICK_ID) return cell_as_id(cell, &out->text);
    if (field == INPUT_START) return read_time(reading, cell, &out->time);
    if (field < INPUT_MEASURES || field == INPUT_EVENT) return cell_as_value(cell, &out->text);
    if (has_counts(reading) && is_dash(cell->text)) return NULL; /* as good as empty */
    if (has_counts(reading) || (field != INPUT_VALID && field != INPUT_INVALID))
        return recorder_read_measure(reading->recorder, field - INPUT_MEASURES, cell, &out->number);
    bool truth;
    const char *fault = cell_as_truth(cell, &truth);
    out->number = truth == (field == INPUT_INVALID);
    return fault;
}

/* A click that the server has accepted must count. If its value for a dimension or a measure is
 * bad, the config gained that column later, so the value is left out. */
static bool is_excused(const struct reading *reading, unsigned field) {
    return reading->reader->format->is_for_server && reading->recorder->rules->is_standard_form &&
           field >= INPUT_DIMENSIONS && field < INPUT_MEASURES + MOST_MEASURES &&
           field != INPUT_VALID && field != INPUT_INVALID;
}

/* False once it has rejected the click. */
static bool read_cell(struct reading *reading, unsigned field, const struct cell *cell,
                      struct meaning *out) {
    *out = (struct meaning){.text = TEXT("")};
    const char *fault = interpret(reading, field, cell, out);
    if (!fault) return true;
    *out = (struct meaning){.text = TEXT("")};
    if (is_excused(reading, field)) return true;
    recorder_reject(reading->recorder, reading->source, field, cell, REJECT_BAD_VALUE, fault);
    return false;
}

/* Most fields are absent, and those cost no call (bench: rollup). */
static inline bool read_field(struct reading *reading, unsigned field, struct meaning *out) {
    const struct cell *cell = record_cell(reading->record, field);
    if (cell) return read_cell(reading, field, cell, out);
    *out = (struct meaning){.text = TEXT("")};
    return true;
}

static inline bool read_text(struct reading *reading, unsigned field, struct text *out) {
    *out = TEXT("");
    if (!record_cell(reading->record, field)) return true;
    struct meaning meaning;
    const bool ok = read_field(reading, field, &meaning);
    *out = meaning.text;
    return ok;
}

static bool check_present(const struct reading *reading, unsigned field) {
    if (record_cell(reading->record, field)) return true;
    recorder_reject_missing(reading->recorder, reading->record, reading->source, field);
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
        const bool has_events = reading->reader->format->events.is_configured;
        if (repeat->field >= FIRST_TRAIT && !(repeat->field == INPUT_EVENT && has_events)) continue;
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

static struct text trait_in(const struct record *record, unsigned field) {
    const struct cell *cell = record_cell(record, field);
    if (!cell || cell->kind == CELL_NESTED) return TEXT("");
    const struct text value = text_trim(cell->text);
    return means_unknown(value) ? TEXT("") : value;
}

/* No trait can reject a click, since a rule must never drop one. */
static void read_traits(struct reading *reading, struct click *click) {
    for (unsigned t = 0; t < TRAITS; t++) {
        click->traits[t] = trait_in(reading->record, FIRST_TRAIT + t);
        if (!click->traits[t].size)
            click->traits[t] =
                trait_in(reading->record, reading->reader->format->traits[t].dimension);
    }
    const struct text shown = click_trait(click, INPUT_SHOWN);
    click->has_shown =
        shown.size && !read_time(reading, &(struct cell){.text = shown}, &click->shown);
}

static bool read_kind(const struct reading *reading, struct click *click) {
    const struct events *events = &reading->reader->format->events;
    const struct text name = click_trait(click, INPUT_EVENT);
    const bool is_plain_click =
        !events->is_configured || (!name.size && reading->recorder->rules->is_standard_form);
    const int kind = is_plain_click ? (int)events->of_redirect : events_find(events, name);
    click->kind = (unsigned)kind;
    if (kind >= 0) return true;
    if (name.size)
        batch_reject(reading->recorder->batch, reading->source, REJECT_BAD_VALUE,
                     "event \"%.*s\" is not in the config's events", TEXT_SHOWN(name));
    else
        batch_reject(
            reading->recorder->batch, reading->source, REJECT_BAD_VALUE,
            "the record has no event, which it needs since the config has events; --field event=NAME names its column");
    return false;
}

static bool read_fields(struct reading *reading, struct click *click) {
    const struct input_rules *rules = reading->recorder->rules;
    const struct schema *schema = rules->schema;
    struct meaning meaning;
    click->id = TEXT("");
    if (!check_present(reading, ID_AD) ||
        !(rules->time_is_optional || check_present(reading, INPUT_START)) ||
        (!has_counts(reading) && !read_text(reading, INPUT_CLICK_ID, &click->id)) ||
        !read_field(reading, INPUT_START, &meaning) ||
        (!has_counts(reading) && !read_verdict(reading, &click->is_invalid)))
        return false;
    /* Logs write a dash for no value. As an id, it would make all such clicks one. No dash has over
     * three bytes, so most ids need no comparison. */
    if (click->id.size <= 3 && is_dash(click->id)) click->id = TEXT("");
    const int64_t arrival_ms = reading->reader->arrival_ms;
    click->time = meaning.time.seconds
                      ? meaning.time
                      : (struct instant){.seconds = arrival_ms / 1000,
                                         .nanoseconds = (int)(arrival_ms % 1000) * 1000000};
    click->given_measures =
        reading->record->present >> INPUT_MEASURES & ((1U << MOST_MEASURES) - 1);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        if (!read_text(reading, kind, &click->ids[kind])) return false;
    for (unsigned d = 0; d < schema->dimensions.count; d++)
        if (!read_text(reading, INPUT_DIMENSIONS + d, &click->values[d])) return false;
    for (unsigned m = has_counts(reading) ? 0 : BUILT_IN_MEASURES; m < schema->measures.count;
         m++) {
        if (!read_field(reading, INPUT_MEASURES + m, &meaning)) return false;
        click->measures[m] = meaning.number;
    }
    read_traits(reading, click);
    return read_kind(reading, click) && check_repeats(reading);
}

/* Whether a report's row has "Total" for a network, say, or "All" or -- for a country. */
static bool is_likely_subtotal(const struct recorder *recorder, const struct click *row) {
    for (unsigned d = 0; d < recorder->rules->schema->dimensions.count; d++)
        if (is_dash(row->values[d]) || is_total_label(row->values[d]) ||
            text_is_any_case(row->values[d], "all"))
            return true;
    for (size_t i = 0; i < recorder->others.count; i++)
        if (!recorder->others.items[i].is_ignored &&
            is_total_label(recorder->others.items[i].cell.text))
            return true;
    return false;
}

/* False if a report's row has no ad. It may be a subtotal, whose clicks are in other rows too. */
static bool check_names_ad(const struct reading *reading, struct click_reader *reader) {
    const struct cell *ad = record_cell(reading->record, ID_AD);
    const struct text name = ad ? text_trim(ad->text) : TEXT("");
    if (name.size && !id_is_mark(name) &&
        !record_has_marked_part(reading->recorder->rules, reading->record))
        return true;
    reader->subtotals++;
    if (!reading->recorder->rules->skips_subtotals)
        batch_reject(reading->recorder->batch, reading->source, REJECT_BAD_VALUE,
                     "the ad is \"%.*s\", so the row is a subtotal, or has clicks with no ad; "
                     "--skip-subtotals passes such rows over",
                     TEXT_SHOWN(name));
    return false;
}

static bool read_click(struct recorder *recorder, const struct record *record,
                       struct row_source source, struct error *err) {
    struct click_reader *reader = recorder->context;
    struct reading reading; /* not zeroed, for its large `cause` */
    reading.recorder = recorder;
    reading.reader = reader;
    reading.record = record;
    reading.source = source;
    struct click click;
    click.record = record;
    click.source = source;
    if (has_counts(&reading) && !check_names_ad(&reading, reader)) return true;
    if (record->present == 1U << INPUT_WATERMARK || !read_fields(&reading, &click)) return true;
    if (reader->signs) reader->varying_signs |= event_signs_note(reader->signs, recorder, record);
    if (has_counts(&reading)) reader->likely_subtotals += is_likely_subtotal(recorder, &click);
    return reader->take(reader->context, &click, err);
}

void click_recorder_init(struct recorder *recorder, struct click_reader *reader,
                         const struct input_rules *rules, struct batch *rejects) {
    recorder_init(recorder, rules, rejects, 0, read_click);
    if (reader->format->events.is_configured || click_format_has_counts(reader->format))
        reader->signs = NULL;
    recorder->context = reader;
    recorder->keeps_others = reader->signs || click_format_has_counts(reader->format);
}

static struct trait_place place_trait(const struct input_rules *rules, unsigned trait) {
    struct trait_place place = {.dimension = INPUT_UNKNOWN};
    for (unsigned i = MOST_TRAIT_NAMES; i-- > 0;) {
        const char *name = input_trait_name(trait, i);
        const unsigned field = name ? input_field_named(rules, text_of(name)) : INPUT_UNKNOWN;
        if (field == trait) place.free_name = name;
        if (field < INPUT_MEASURES) place.dimension = field;
    }
    return place;
}

bool click_format_init(struct click_format *format, const struct input_rules *rules,
                       const struct event_setting *events, size_t event_count, struct error *err) {
    *format = (struct click_format){.rules = *rules};
    if (rules->kind != READS_REPORTS) format->rules.kind = READS_CLICKS;
    format->rules.strict = false;
    for (unsigned t = 0; t < TRAITS; t++)
        format->traits[t] = place_trait(&format->rules, FIRST_TRAIT + t);
    return events_init(&format->events, events, event_count, rules->schema, err);
}
