#include "ingest/parse/header_advice.h"

#include "ingest/parse/csv_header.h"
#include "ingest/parse/record.h"
#include "storage/base/numbers.h"

enum { NO_COLUMN = -1, LISTED_COLUMNS_BYTES = 360 };

struct advisor {
    const struct input_rules *rules;
    struct csv header, sample; /* the likeliest header, and the row after it */
    uint32_t given;            /* the fields that the header has already */
    struct buffer flags;
    bool has_only_dates, has_count, needs_date_order;
};

/* The header is taken to be the first of the rows that have the most cells. */
static bool read_likeliest_header(struct advisor *advisor, struct text body, struct error *err) {
    struct csv *header = &advisor->header;
    struct text best = body;
    size_t most = 0;
    char delimiter = ',';
    for (unsigned line = 0; body.size && line < MOST_LINES_TO_HEADER;
         line++, csv_take_line(&body)) {
        if (text_starts_with(body, LOG_HEADER_MARK)) {
            const struct text names = csv_take_line(&body);
            advisor->sample = csv_over(body, csv_log_delimiter(body));
            return csv_read_log_header(header, names, err) && csv_next(&advisor->sample, err);
        }
        for (const char *tried = CSV_DELIMITERS; *tried; tried++) {
            csv_free(header);
            *header = csv_over(body, *tried);
            if (!csv_next(header, err)) return false;
            if (csv_filled_cells(header) <= most) continue;
            most = csv_filled_cells(header);
            best = body;
            delimiter = *tried;
        }
    }
    csv_free(header);
    *header = csv_over(best, delimiter);
    if (!csv_next(header, err)) return false;
    advisor->sample = csv_over(text_between(header->at, header->end), delimiter);
    return csv_next(&advisor->sample, err);
}

static bool has_word(struct text name, const char *word) {
    char letters[LONGEST_VALUE + 1];
    size_t size = 0;
    for (size_t i = 0; i < name.size && size < LONGEST_VALUE; i++)
        if (!strchr(" _-.", name.data[i])) letters[size++] = ascii_lower(name.data[i]);
    letters[size] = '\0';
    return strstr(letters, word);
}

static bool is_free(const struct advisor *advisor, size_t column) {
    const struct text name = advisor->header.cells.items[column];
    return name.size && input_field_find(advisor->rules, name) == INPUT_UNKNOWN;
}

static bool is_derived(struct text name) {
    static const char *const words[] = {"per", "rate", "avg", "average", "%", "/", "ctr", "cpc"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (has_word(name, words[i])) return true;
    return false;
}

/* The first free column that has the earliest of the words. The list ends in NULL. */
static int find_by_words(const struct advisor *advisor, const char *const *words) {
    const struct text_list *names = &advisor->header.cells;
    for (; *words; words++)
        for (size_t i = 0; i < names->count; i++)
            if (is_free(advisor, i) && has_word(names->items[i], *words) &&
                !is_derived(names->items[i]))
                return (int)i;
    return NO_COLUMN;
}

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

/* A field that no row can do without gets a flag even if no column is likely. */
static void suggest(struct advisor *advisor, unsigned field, int column) {
    const bool is_needed = input_fields_needed(advisor->rules) >> field & 1;
    if (advisor->given >> field & 1 || (column == NO_COLUMN && !is_needed)) return;
    buffer_printf(&advisor->flags, " --field %s=", input_field_name(advisor->rules, field));
    add_name(&advisor->flags,
             column == NO_COLUMN ? TEXT("COLUMN") : advisor->header.cells.items[column]);
}

static struct text sample_of(const struct advisor *advisor, int column) {
    const struct text_list *cells = &advisor->sample.cells;
    return column != NO_COLUMN && (size_t)column < cells->count ? cells->items[column] : TEXT("");
}

static bool is_bare_date(struct text text) {
    struct instant instant;
    struct error ignored;
    for (enum date_order order = DATES_DMY; order <= DATES_MDY; order++) {
        const struct time_style style = {
            .zone = zone_utc(), .date_order = order, .is_in_row = true};
        if (instant_parse(text, style, &instant, &ignored)) return instant.is_date;
    }
    return false;
}

/* As 10/11/2026 is, unless the rules give the order. */
static bool is_in_doubt(const struct advisor *advisor, struct text time) {
    const struct time_style style = {
        .zone = zone_utc(), .date_order = advisor->rules->times.date_order, .is_in_row = true};
    return instant_is_written(time) &&
           !instant_parse(time, style, &(struct instant){0}, &(struct error){0});
}

/* A long id may pass for an epoch time, so a column's name counts first. */
static int find_time(const struct advisor *advisor) {
    static const char *const words[] = {"date", "day", "start", "time", "hour", "when", NULL};
    const struct text_list *names = &advisor->header.cells;
    for (const char *const *word = words; *word; word++)
        for (int i = 0; i < (int)names->count; i++)
            if (has_word(names->items[i], *word) && instant_is_written(sample_of(advisor, i)))
                return i;
    for (int i = 0; i < (int)names->count; i++)
        if (is_free(advisor, (size_t)i) && !has_word(names->items[i], "id") &&
            instant_is_written(sample_of(advisor, i)))
            return i;
    return find_by_words(advisor, words);
}

/* The column beside a date that has its hour or its time of day. */
static int find_clock(const struct advisor *advisor, int date) {
    const struct text_list *names = &advisor->header.cells;
    for (int i = 0; i < (int)names->count; i++) {
        const struct text sample = sample_of(advisor, i);
        if (i != date && sample.size && is_digit(sample.data[0]) && !instant_is_written(sample) &&
            (has_word(names->items[i], "hour") || names_match(names->items[i], TEXT("time"))))
            return i;
    }
    return NO_COLUMN;
}

static void suggest_time(struct advisor *advisor) {
    const int column = find_time(advisor);
    const bool is_date = is_bare_date(sample_of(advisor, column));
    const int clock = is_date ? find_clock(advisor, column) : NO_COLUMN;
    advisor->has_only_dates = is_date && clock == NO_COLUMN;
    advisor->needs_date_order = is_in_doubt(advisor, sample_of(advisor, column));
    if (clock != NO_COLUMN) advisor->given &= ~(1U << INPUT_START);
    suggest(advisor, INPUT_START, column);
    if (clock == NO_COLUMN) return;
    buffer_add_char(&advisor->flags, '+');
    add_name(&advisor->flags, advisor->header.cells.items[clock]);
}

static void suggest_measures(struct advisor *advisor) {
    const struct column_defs *measures = &advisor->rules->schema->measures;
    const int clicks = find_by_words(advisor, (const char *[]){"click", "hits", "klick", NULL});
    const struct text sample = sample_of(advisor, clicks);
    const bool may_be_flag =
        advisor->rules->kind == READS_CLICKS && (text_is(sample, "0") || text_is(sample, "1"));
    advisor->has_count =
        (clicks != NO_COLUMN && !may_be_flag) || advisor->given >> INPUT_MEASURES & 1;
    if (advisor->rules->kind != READS_CLICKS) suggest(advisor, INPUT_MEASURES, clicks);
    for (unsigned m = BUILT_IN_MEASURES; m < measures->count; m++) {
        const char *name = measures->items[m].name;
        const bool is_cost = !strcmp(name, "cost") || !strcmp(name, "spend");
        char stem[5] = {0};
        memcpy(stem, name, strnlen(name, sizeof stem - 1));
        suggest(advisor, INPUT_MEASURES + m,
                find_by_words(advisor, is_cost ? (const char *[]){"cost", "spen", "kosten", NULL}
                                               : (const char *[]){name, stem, NULL}));
    }
}

/* Of "Campaign" and "Campaign ID", which are both the campaign, the second is the id. Returns the
 * first, or NO_COLUMN if there is no such pair. */
static int suggest_id_of_two(struct advisor *advisor, enum id_kind kind) {
    const struct text_list *names = &advisor->header.cells;
    int id = NO_COLUMN, name = NO_COLUMN;
    for (int i = 0; i < (int)names->count; i++) {
        const struct input_column column = input_column_find(advisor->rules, names->items[i]);
        if (column.field == kind && !column.renaming)
            *(has_word(names->items[i], "id") ? &id : &name) = i;
    }
    if (id == NO_COLUMN || name == NO_COLUMN) return NO_COLUMN;
    advisor->given &= ~(1U << kind);
    suggest(advisor, kind, id);
    advisor->given |= 1U << kind;
    return name;
}

static void suggest_named(struct advisor *advisor, const char *field, int column) {
    suggest(advisor, input_field_named(advisor->rules, text_of(field)), column);
}

static void suggest_profile_fields(struct advisor *advisor, int name) {
    suggest_named(advisor, "name", name);
    suggest_named(advisor, "tz", find_by_words(advisor, (const char *[]){"zone", NULL}));
    suggest_named(advisor, "currency", find_by_words(advisor, (const char *[]){"currency", NULL}));
    suggest_named(advisor, "daily_budget",
                  find_by_words(advisor, (const char *[]){"dailybudget", NULL}));
    suggest_named(advisor, "total_budget",
                  find_by_words(advisor, (const char *[]){"totalbudget", "lifetimebudget", NULL}));
}

static void suggest_fields(struct advisor *advisor) {
    static const char *const words[ID_KINDS][8] = {
        [ID_ACCOUNT] = {"accountid", "customerid", "accountnumber", "account", "advertiser"},
        [ID_CAMPAIGN] = {"campaignid", "campaign"},
        [ID_AD] = {"adid", "creativeid", "adname", "creative", "banner", "anzeige", "uristem"}};
    int name = NO_COLUMN; /* of the narrowest id */
    for (enum id_kind kind = ID_KINDS; kind-- > 0;) {
        const int found = suggest_id_of_two(advisor, kind);
        if (name == NO_COLUMN) name = found;
        suggest(advisor, kind, find_by_words(advisor, words[kind]));
    }
    if (advisor->rules->kind == READS_PROFILES) {
        suggest_profile_fields(advisor, name);
        return;
    }
    suggest_time(advisor);
    if (advisor->rules->kind == READS_CLICKS)
        suggest(advisor, INPUT_CLICK_ID,
                find_by_words(advisor, (const char *[]){"requestid", "eventid", "uuid", NULL}));
    else
        suggest(advisor, INPUT_END,
                find_by_words(advisor, (const char *[]){"reportingends", "datestop", NULL}));
    suggest_measures(advisor);
}

static void list_lacking(const struct advisor *advisor, struct buffer *out) {
    const uint32_t lacking = input_fields_needed(advisor->rules) & ~advisor->given;
    for (unsigned field = 0; field < INPUT_FIELDS; field++)
        if (lacking >> field & 1)
            buffer_printf(out, "%s%s", lacking & ((1U << field) - 1) ? " and " : "",
                          input_field_name(advisor->rules, field));
    if (!lacking) buffer_add_string(out, "a field besides account");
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

static void advise_on_fields(struct advisor *advisor, struct buffer *out) {
    const struct text_list *names = &advisor->header.cells;
    suggest_fields(advisor);
    if (advisor->flags.size) buffer_printf(out, "; try%s", buffer_string(&advisor->flags));
    if (advisor->rules->kind == READS_TOTALS && advisor->has_only_dates)
        buffer_add_string(out, ", with clickroll import, since it is a report by day");
    else if (advisor->rules->kind == READS_TOTALS && !advisor->has_count)
        buffer_add_string(out, "; raw clicks need clickroll rollup, or POST /v1/clicks");
    else if (advisor->rules->kind == READS_CLICKS && advisor->has_count)
        buffer_add_string(out, "; totals need no rollup");
    if (advisor->needs_date_order)
        buffer_add_string(out, ". Its dates also need --date-order, which is mdy or dmy");
    buffer_add_string(out, ". Its columns are ");
    list_columns(names, out);
    bool is_utf8 = true;
    for (size_t i = 0; i < names->count; i++) is_utf8 &= utf8_is_valid(names->items[i]);
    buffer_add_string(out, is_utf8 ? ". The config's fields, or field.NAME over HTTP, map them too"
                                   : ". It " NOT_UTF8_ADVICE);
}

/* A header has no time, and no number. Returns the column of the time, or else the last. */
static bool is_row_of_data(const struct text_list *cells, size_t *time) {
    bool has_number = false;
    for (*time = 0; *time < cells->count; ++*time) {
        if (instant_is_written(cells->items[*time])) return true;
        has_number |= text_to_u64(cells->items[*time], &(uint64_t){0});
    }
    return has_number;
}

static void advise_on_columns(const struct advisor *advisor, size_t time, struct buffer *out) {
    const struct text_list *cells = &advisor->header.cells;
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
    if (read_likeliest_header(&advisor, body, err)) {
        size_t time;
        advisor.given = input_fields_given(rules, &advisor.header.cells, &(uint32_t){0});
        buffer_add_string(&advice, "it isn't JSON, and as CSV it has no header that names ");
        list_lacking(&advisor, &advice);
        if (is_row_of_data(&advisor.header.cells, &time))
            advise_on_columns(&advisor, time, &advice);
        else
            advise_on_fields(&advisor, &advice);
        error_format(err, ERR_BAD_BODY, "%s", buffer_string(&advice));
    }
    buffer_free(&advice);
    buffer_free(&advisor.flags);
    csv_free(&advisor.header);
    csv_free(&advisor.sample);
    return false;
}
