#include "ingest/profiles/profile.h"

#include "storage/base/text/case_fold.h"

/* A record being turned into a profile. Each step returns false once it has rejected the row, or
 * has set `err` and `failed`. */
struct row {
    struct recorder *recorder;
    const struct record *record;
    struct row_source source;
    struct row_ids ids;
    struct profile_update update;
    struct error *err;
    bool failed;
};

enum { INPUT_ID_NAMES = INPUT_DIMENSIONS + FIRST_BUDGET_FIELD };

struct schema profile_input_schema(unsigned budget_decimals) {
    struct schema schema = {0};
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++) {
        struct column_defs *defs =
            profile_field_is_budget(field) ? &schema.measures : &schema.dimensions;
        struct column_def *def = &defs->items[defs->count++];
        stpcpy(def->name, profile_field_name(field));
        def->decimals = budget_decimals;
    }
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        stpcpy(schema.dimensions.items[schema.dimensions.count++].name, id_name_field(kind));
    return schema;
}

/* Without `name`, an ad's name may come as `ad_name`, and so on. */
static unsigned input_field_of(const struct row *row, unsigned field) {
    const struct record *record = row->record;
    if (field == PROFILE_NAME && !record_cell(record, INPUT_DIMENSIONS) &&
        record_cell(record, INPUT_ID_NAMES + profile_kind_of(&row->ids)))
        return INPUT_ID_NAMES + profile_kind_of(&row->ids);
    return field < FIRST_BUDGET_FIELD ? INPUT_DIMENSIONS + field
                                      : INPUT_MEASURES + field - FIRST_BUDGET_FIELD;
}

static bool reject(const struct row *row, unsigned input_field, const char *why) {
    recorder_reject(row->recorder, row->source, input_field, record_cell(row->record, input_field),
                    REJECT_BAD_VALUE, why);
    return false;
}

static bool check_names(const struct row *row) {
    const struct record *record = row->record;
    if (record->has_unknown)
        recorder_reject_unknown(row->recorder, row->source,
                                (struct text){record->unknown_names, record->unknown_size});
    else if (record->repeat_count)
        recorder_reject_repeat(row->recorder, row->source, record, record->repeats);
    else if (!record_cell(record, ID_ACCOUNT))
        batch_reject(row->recorder->batch, row->source, REJECT_MISSING_FIELD,
                     "the row has no account, which every profile needs");
    else
        return true;
    return false;
}

static bool read_id(struct row *row, enum id_kind kind) {
    const struct cell *cell = record_cell(row->record, kind);
    if (!cell) return true;
    struct text text;
    const char *fault = cell_as_id(cell, &text);
    if (fault) return reject(row, kind, fault);
    row->failed = !id_from_text(text, &row->recorder->batch->texts, &row->ids.ids[kind], row->err);
    return !row->failed;
}

static const char *name_fault(struct text name) {
    if (name.size > LONGEST_PROFILE_NAME) return "is longer than 512 bytes";
    if (memchr(name.data, 0, name.size)) return "holds a NUL";
    return utf8_is_valid(name) ? NULL : NOT_UTF8_ADVICE;
}

/* Puts the code in upper case. */
static const char *currency_fault(char *code, size_t size) {
    bool is_code = size == 3;
    for (size_t i = 0; is_code && i < size; i++) {
        code[i] = ascii_upper(code[i]);
        is_code = code[i] >= 'A' && code[i] <= 'Z';
    }
    return is_code ? NULL : "is not three letters, such as EUR";
}

static const char *zone_fault(struct row *row, struct text *name) {
    const struct zone *zone;
    if (!zone_find(*name, &zone, row->err)) {
        row->failed = row->err->code != ERR_INVALID;
        return "is not an IANA time zone, such as Europe/Berlin";
    }
    if (zone == zone_utc()) *name = TEXT("UTC");
    return NULL;
}

static bool read_text(struct row *row, enum profile_field field, const struct cell *cell) {
    struct arena *texts = &row->recorder->batch->texts;
    struct text *text = &row->update.given.values[field].text;
    *text = text_trim(cell->text);
    row->failed = !text_copy(texts, text, row->err);
    if (row->failed) return false;
    const char *fault = cell->kind == CELL_NESTED ? "is not text"
                        : field == PROFILE_NAME   ? name_fault(*text)
                        : field == PROFILE_ZONE   ? zone_fault(row, text)
                                                  : currency_fault((char *)text->data, text->size);
    if (fault) return reject(row, input_field_of(row, field), fault);
    if (field != PROFILE_NAME) return true;
    row->update.folded_name = *text;
    row->failed = !case_fold(texts, &row->update.folded_name, row->err);
    return !row->failed;
}

static bool read_budget(struct row *row, enum profile_field field, const struct cell *cell) {
    const unsigned measure = (unsigned)field - FIRST_BUDGET_FIELD;
    struct amount *amount = &row->update.given.values[field].amount;
    amount->decimals = row->recorder->rules->schema->measures.items[measure].decimals;
    const char *fault = recorder_read_measure(row->recorder, measure, cell, &amount->units);
    return !fault || reject(row, input_field_of(row, field), fault);
}

/* CSV can't tell a null from an empty cell, so only JSON clears a field. */
static bool read_field(struct row *row, enum profile_field field) {
    const unsigned input_field = input_field_of(row, field);
    const bool is_budget = profile_field_is_budget(field);
    const struct cell *cell = record_cell(row->record, input_field);
    if (!cell && !row->recorder->delimiter)
        row->update.cleared |= (row->record->nulls >> input_field & 1) << field;
    if (!cell || !text_trim(cell->text).size) return true;
    if (!profile_kind_has(profile_kind_of(&row->ids), field))
        return reject(row, input_field,
                      is_budget ? "is for a campaign; give it in a row that names one, and no ad"
                                : "is for an account; give it in a row with no campaign and no ad");
    row->update.given.present |= 1U << field;
    return (is_budget ? read_budget : read_text)(row, field, cell);
}

/* An ad's row doesn't name its campaign or its account, and the reply must say so. */
static bool note_unused_names(struct row *row) {
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        const unsigned input_field = INPUT_ID_NAMES + kind;
        if (!record_cell(row->record, input_field) ||
            input_field == input_field_of(row, PROFILE_NAME))
            continue;
        struct interner *ignored = &row->recorder->ignored;
        row->failed =
            !interner_add(ignored, text_of(id_name_field(kind)), &(uint32_t){0}, row->err);
        if (row->failed) return false;
    }
    return true;
}

bool profile_read(struct recorder *recorder, const struct record *record, struct row_source source,
                  struct error *err) {
    struct row row = {.recorder = recorder, .record = record, .source = source, .err = err};
    bool ok = check_names(&row);
    for (enum id_kind kind = 0; ok && kind < ID_KINDS; kind++) ok = read_id(&row, kind);
    for (enum profile_field field = 0; ok && field < PROFILE_FIELDS; field++)
        ok = read_field(&row, field);
    if (ok && note_unused_names(&row))
        return batch_add_profile(recorder->batch, source, &row.ids, &row.update, err);
    return !row.failed && recorder_name_reject(recorder, record, source, err);
}
