#include "ingest/parse/csv/header_advice.h"

#include "ingest/parse/csv/column_guess.h"
#include "ingest/parse/record.h"
#include "storage/base/numbers.h"

enum { LISTED_COLUMNS_BYTES = 300 };

struct advisor {
    const struct input_rules *rules;
    struct sample sample;
    struct column_guesses guesses;
};

/* Quoted for a shell. */
static void add_name(struct buffer *out, struct text name) {
    bool is_plain = true;
    for (size_t i = 0; i < name.size; i++)
        is_plain &= is_digit(name.data[i]) ||
                    ascii_lower(name.data[i]) != ascii_upper(name.data[i]) || name.data[i] == '_' ||
                    name.data[i] == '-';
    if (!is_plain) buffer_add_char(out, '\'');
    for (size_t i = 0; i < min_u64(name.size, LONGEST_VALUE); i++)
        buffer_add_text(out,
                        name.data[i] == '\'' ? TEXT("'\\''") : (struct text){name.data + i, 1});
    if (!is_plain) buffer_add_char(out, '\'');
}

static void list_fields(const struct input_rules *rules, uint32_t fields, struct buffer *out) {
    for (unsigned field = 0; field < INPUT_FIELDS; field++)
        if (fields >> field & 1)
            buffer_printf(out, "%s%s", fields & ((1U << field) - 1) ? " and " : "",
                          input_field_name(rules, field));
}

static void list_columns(const struct text_list *names, struct buffer *out) {
    const size_t start = out->size;
    size_t i = 0;
    for (; i < names->count && out->size - start < LISTED_COLUMNS_BYTES; i++)
        buffer_printf(out, "%s\"%.*s\"", i ? ", " : "", TEXT_SHOWN(names->items[i]));
    if (i < names->count) buffer_printf(out, " and %zu more", names->count - i);
}

bool refuse_mapping(struct text field, struct text column, const struct text_list *names,
                    struct error *err) {
    struct buffer list = {0};
    list_columns(names, &list);
    error_format(err, ERR_BAD_BODY, "--field %.*s names \"%.*s\", but the columns are %s",
                 TEXT_SHOWN(field), TEXT_SHOWN(column), buffer_string(&list));
    buffer_free(&list);
    return false;
}

static uint32_t lacking_fields(const struct advisor *advisor) {
    return input_fields_needed(advisor->rules) & ~advisor->guesses.given;
}

static bool needs_import(const struct advisor *advisor) {
    return advisor->rules->kind == READS_TOTALS && advisor->guesses.has_only_dates;
}

/* A row that starts with Total is passed over in any case. */
static bool has_subtotals(const struct advisor *advisor) {
    const struct sample *sample = &advisor->sample;
    const int ad = advisor->guesses.columns[ID_AD], time = advisor->guesses.columns[INPUT_START];
    for (size_t row = 0; ad != NO_GUESS && time != NO_GUESS && row < sample->row_count; row++) {
        const struct text id = sample_cell(sample, row, ad);
        if ((!id.size || id_is_mark(id)) && (instant_is_written(sample_cell(sample, row, time)) ||
                                             !is_total_label(sample_cell(sample, row, 0))))
            return true;
    }
    return false;
}

/* Whether some date, such as 10/11/2026, could have the day or the month first. */
static bool needs_date_order(const struct advisor *advisor) {
    const int column = advisor->guesses.columns[INPUT_START];
    const struct time_style style = {
        .zone = zone_utc(), .date_order = advisor->rules->times.date_order, .is_in_row = true};
    for (size_t row = 0; column != NO_GUESS && row < advisor->sample.row_count; row++) {
        const struct text time = sample_cell(&advisor->sample, row, column);
        if (instant_is_written(time) &&
            !instant_parse(time, style, &(struct instant){0}, &(struct error){0}))
            return true;
    }
    return false;
}

static bool reads_with(const struct cell *cell, unsigned decimals, char delimiter, char mark) {
    return !cell_as_amount(cell, decimals, (struct number_style){delimiter, mark}, &(uint64_t){0});
}

/* Whether some number, such as a count of 1.234, can be read only once its mark is known. */
static bool needs_decimal_mark(const struct advisor *advisor) {
    const struct sample *sample = &advisor->sample;
    const struct column_defs *measures = &advisor->rules->schema->measures;
    for (unsigned m = 0; m < measures->count && !advisor->rules->decimal_mark; m++) {
        const int column = advisor->guesses.columns[INPUT_MEASURES + m];
        for (size_t row = 0; column != NO_GUESS && row < sample->row_count; row++) {
            const struct cell cell = {CELL_CSV, sample_cell(sample, row, column), 0};
            const unsigned decimals = measures->items[m].decimals;
            if (!reads_with(&cell, decimals, sample->delimiter, 0) &&
                (reads_with(&cell, decimals, sample->delimiter, ',') ||
                 reads_with(&cell, decimals, sample->delimiter, '.')))
                return true;
        }
    }
    return false;
}

static bool needs_zone(const struct advisor *advisor) {
    const struct text heading = advisor->sample.heading;
    return (advisor->rules->assumes_utc || needs_import(advisor)) &&
           (text_has_any_case(heading, "time zone") || text_has_any_case(heading, "timezone"));
}

/* A field that no row can do without gets a flag even if no column is likely. */
static void list_flags(const struct advisor *advisor, struct buffer *out) {
    const struct column_guesses *guesses = &advisor->guesses;
    const struct text *names = advisor->sample.names.items;
    for (unsigned field = 0; field < INPUT_FIELDS; field++) {
        if (!((guesses->unmapped | lacking_fields(advisor)) >> field & 1)) continue;
        const int column = guesses->columns[field];
        buffer_printf(out, " --field %s=", input_field_name(advisor->rules, field));
        add_name(out, column == NO_GUESS ? TEXT("COLUMN") : names[column]);
        if (field != INPUT_START || guesses->clock == NO_GUESS) continue;
        buffer_add_char(out, '+');
        add_name(out, names[guesses->clock]);
    }
    const struct input_rules *rules = advisor->rules;
    if ((needs_import(advisor) || (rules->kind == READS_REPORTS && !rules->skips_subtotals)) &&
        has_subtotals(advisor))
        buffer_add_string(out, " --skip-subtotals");
}

static void list_other_needs(const struct advisor *advisor, struct buffer *out) {
    if (needs_date_order(advisor))
        buffer_add_string(out, ". Its dates need --date-order, which is mdy or dmy");
    if (needs_decimal_mark(advisor))
        buffer_add_string(out, ". Its numbers need --decimal-mark, which is a comma or a point");
    if (needs_zone(advisor))
        buffer_add_string(out, ". It names a time zone, so give that, as in --tz Europe/Paris");
    if (lacking_fields(advisor) >> INPUT_START & 1 &&
        advisor->guesses.columns[INPUT_START] == NO_GUESS)
        buffer_add_string(out, ". With --partitions, a folder such as dt=2026-10-14 is a column");
}

static void advise_on_fields(const struct advisor *advisor, struct buffer *out) {
    const struct text_list *names = &advisor->sample.names;
    struct buffer flags = {0};
    list_flags(advisor, &flags);
    if (flags.size) buffer_printf(out, "; try%s", buffer_string(&flags));
    buffer_free(&flags);
    if (needs_import(advisor))
        buffer_add_string(out, ", with clickroll import, since it is a report by day");
    else if (advisor->rules->kind == READS_TOTALS && !advisor->guesses.has_count)
        buffer_add_string(out, "; raw clicks need clickroll rollup, or POST /v1/clicks");
    else if (advisor->rules->kind == READS_CLICKS && advisor->guesses.has_count)
        buffer_add_string(out, "; totals need no rollup");
    list_other_needs(advisor, out);
    buffer_add_string(out, ". Its columns are ");
    list_columns(names, out);
    bool is_utf8 = true;
    for (size_t i = 0; i < names->count; i++) is_utf8 &= utf8_is_valid(names->items[i]);
    buffer_add_string(out, is_utf8 ? ". The config's fields, or field.NAME over HTTP, map them too"
                                   : ". It " NOT_UTF8_ADVICE);
}

static bool names_several_fields(const struct advisor *advisor) {
    uint32_t named;
    input_fields_given(advisor->rules, &advisor->sample.names, &named);
    /* One alone may be a value, such as the event "impressions". */
    return __builtin_popcount(named) > 1;
}

/* A header has no time, and no number. `time` gets the column of the time, or else the count of
 * cells. */
static bool is_row_of_data(const struct text_list *cells, size_t *time) {
    bool has_number = false;
    for (*time = 0; *time < cells->count; ++*time) {
        if (instant_is_written(cells->items[*time])) return true;
        has_number |= text_to_u64(cells->items[*time], &(uint64_t){0});
    }
    return has_number;
}

static void advise_on_columns(const struct advisor *advisor, size_t time, struct buffer *out) {
    const struct text_list *cells = &advisor->sample.names;
    const enum input_kind kind = advisor->rules->kind;
    buffer_printf(out,
                  "; if the file has no header, name its columns in their order with --columns, "
                  "and leave empty those to pass over. They may be %s",
                  kind == READS_PROFILES ? "account, campaign, ad and name"
                  : kind == READS_CLICKS ? "id, time, ad, campaign and account"
                                         : "start, ad, campaign, account and valid");
    if (kind != READS_PROFILES && time < cells->count)
        buffer_printf(out, "; the time seems to be in column %zu", time + 1);
    buffer_add_string(out, ". Its first row is ");
    list_columns(cells, out);
}

bool advise_on_header(const struct input_rules *rules, struct text body, struct error *err) {
    struct advisor advisor = {.rules = rules};
    struct buffer advice = {0};
    if (sample_read_likeliest(&advisor.sample, body, err)) {
        size_t time;
        advisor.guesses = guess_columns(rules, &advisor.sample);
        buffer_add_string(&advice, "it has no header that names ");
        list_fields(rules, lacking_fields(&advisor), &advice);
        if (!lacking_fields(&advisor)) buffer_add_string(&advice, "a field besides account");
        if (!names_several_fields(&advisor) && is_row_of_data(&advisor.sample.names, &time))
            advise_on_columns(&advisor, time, &advice);
        else
            advise_on_fields(&advisor, &advice);
        error_format(err, ERR_BAD_BODY, "%s", buffer_string(&advice));
    }
    buffer_free(&advice);
    sample_free(&advisor.sample);
    return false;
}

static bool check_report(const struct advisor *advisor, struct error *err) {
    const uint32_t measures = ((1U << MOST_MEASURES) - 1) << INPUT_MEASURES;
    const struct column_guesses *guesses = &advisor->guesses;
    /* An id that is given, and yet unmapped, has two columns, such as Campaign and Campaign ID. */
    const uint32_t given_ids = guesses->given & ((1U << ID_KINDS) - 1);
    const uint32_t doubtful = guesses->unmapped & (measures | given_ids);
    if (!doubtful && !needs_zone(advisor)) return true;
    struct buffer advice = {0};
    buffer_add_string(&advice, doubtful ? "it isn't clear which column gives "
                                        : "its days may not be those of UTC");
    list_fields(advisor->rules, doubtful, &advice);
    if (doubtful & measures) buffer_add_string(&advice, " (--ignore a column that doesn't)");
    advise_on_fields(advisor, &advice);
    error_format(err, ERR_BAD_BODY, "%s", buffer_string(&advice));
    buffer_free(&advice);
    return false;
}

bool check_report_header(const struct input_rules *rules, struct text body,
                         const struct csv *header, struct error *err) {
    struct advisor advisor = {.rules = rules};
    bool ok = sample_read(&advisor.sample, body, header, err);
    /* A header alone is only being tried out (splitter.h). */
    if (ok && advisor.sample.row_count) {
        advisor.guesses = guess_columns(rules, &advisor.sample);
        ok = check_report(&advisor, err);
    }
    sample_free(&advisor.sample);
    return ok;
}
