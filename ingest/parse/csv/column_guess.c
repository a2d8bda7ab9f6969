#include "ingest/parse/csv/column_guess.h"

#include "ingest/parse/cell.h"
#include "storage/base/numbers.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct guesser {
    const struct input_rules *rules;
    const struct sample *sample;
    int column_count;
    struct column_guesses out;
};

static bool is_ascii_letter(char c) { return ascii_lower(c) != ascii_upper(c); }

/* A space or punctuation. The bytes of a letter such as û are neither. */
static bool is_separator(char c) { return c > 0 && !is_digit(c) && !is_ascii_letter(c); }

/* Words are parted by spaces and punctuation, or by a capital as in AdId. */
static bool starts_word(struct text name, size_t i) {
    if (!i || i == name.size) return true;
    const char before = name.data[i - 1], at = name.data[i];
    return is_separator(before) || is_separator(at) ||
           (at != ascii_lower(at) && before != ascii_upper(before));
}

/* Whether a word of the column's name starts with `sought`, which may run on through the next
 * words, as "adid" does in "Ad ID". If `sought` ends in $, a word must end there too. */
static bool has_word(const struct guesser *guesser, int column, const char *sought) {
    const struct text name = guesser->sample->names.items[column];
    for (size_t first = 0; first < name.size; first++) {
        if (!starts_word(name, first)) continue;
        const char *rest = sought;
        size_t i = first;
        for (; i < name.size && *rest && *rest != '$'; i++) {
            if (ascii_lower(name.data[i]) == *rest)
                rest++;
            else if (rest == sought || !is_separator(name.data[i]))
                break;
        }
        if (!*rest || (*rest == '$' && starts_word(name, i))) return true;
    }
    return false;
}

static bool has_any_word(const struct guesser *guesser, int column, const char *const *words) {
    for (; *words; words++)
        if (has_word(guesser, column, *words)) return true;
    return false;
}

static bool is_free(const struct guesser *guesser, int column) {
    for (unsigned field = 0; field < INPUT_FIELDS; field++)
        if (guesser->out.columns[field] == column) return false;
    const struct text name = guesser->sample->names.items[column];
    return name.size && input_field_find(guesser->rules, name) == INPUT_UNKNOWN;
}

/* The first free column that has the earliest of `words`, and none of `unwanted`. */
static int find_except(const struct guesser *guesser, const char *const *words,
                       const char *const *unwanted) {
    for (; *words; words++)
        for (int i = 0; i < guesser->column_count; i++)
            if (is_free(guesser, i) && has_word(guesser, i, *words) &&
                !has_any_word(guesser, i, unwanted))
                return i;
    return NO_GUESS;
}

static int find_by_words(const struct guesser *guesser, const char *const *words) {
    return find_except(guesser, words, WORDS(NULL));
}

/* A ratio such as the cost per click can't be added up, and nor can a percentage or a word. */
static bool holds_sums(const struct guesser *guesser, int column) {
    if (has_any_word(
            guesser, column,
            WORDS("per$", "rate$", "avg$", "average", "moy", "%", "/", "ctr$", "cpc$", "acos$")))
        return false;
    bool has_letter = false;
    for (size_t row = 0; row < guesser->sample->row_count; row++) {
        const struct text value = sample_cell(guesser->sample, row, column);
        if (id_is_mark(value)) continue;
        for (size_t i = 0; i < value.size; i++) {
            if (is_digit(value.data[i])) return !memchr(value.data, '%', value.size);
            has_letter |= is_ascii_letter(value.data[i]);
        }
    }
    return !has_letter;
}

/* Of "Spend" and "Cost of sales", the shorter name is the likelier. */
static int find_sums(const struct guesser *guesser, const char *const *words) {
    const struct text *names = guesser->sample->names.items;
    int best = NO_GUESS;
    for (int i = 0; i < guesser->column_count; i++)
        if (is_free(guesser, i) && has_any_word(guesser, i, words) && holds_sums(guesser, i) &&
            (best == NO_GUESS || names[i].size < names[best].size))
            best = i;
    return best;
}

static void map(struct guesser *guesser, unsigned field, int column) {
    guesser->out.columns[field] = column;
    guesser->out.unmapped |= 1U << field;
}

static void map_if_lacking(struct guesser *guesser, unsigned field, int column) {
    if (column != NO_GUESS && !(guesser->out.given >> field & 1)) map(guesser, field, column);
}

static bool holds_times(const struct guesser *guesser, int column) {
    return instant_is_written(sample_value(guesser->sample, column));
}

/* A long id may pass for an epoch time, so a column's name counts first. */
static int find_time(const struct guesser *guesser) {
    const char *const *const words = WORDS("date", "day", "start", "time", "hour", "when");
    for (const char *const *word = words; *word; word++)
        for (int i = 0; i < guesser->column_count; i++)
            if (has_word(guesser, i, *word) && holds_times(guesser, i)) return i;
    for (int i = 0; i < guesser->column_count; i++)
        if (is_free(guesser, i) && !has_word(guesser, i, "id$") && holds_times(guesser, i))
            return i;
    return find_by_words(guesser, words);
}

/* The column beside a date that has its hour or its time of day. */
static int find_clock(const struct guesser *guesser) {
    for (int i = 0; i < guesser->column_count; i++) {
        const struct text value = sample_value(guesser->sample, i);
        if (value.size && is_digit(value.data[0]) && !holds_times(guesser, i) &&
            (has_word(guesser, i, "hour") ||
             names_match(guesser->sample->names.items[i], TEXT("time"))))
            return i;
    }
    return NO_GUESS;
}

static void guess_time(struct guesser *guesser) {
    struct column_guesses *out = &guesser->out;
    const int named = out->columns[INPUT_START];
    const bool is_joined_or_set = out->given >> INPUT_START & 1 && named == NO_GUESS;
    if (is_joined_or_set) return;
    const int column =
        named != NO_GUESS && holds_times(guesser, named) ? named : find_time(guesser);
    const bool is_date = instant_is_bare_date(sample_value(guesser->sample, column));
    out->clock = is_date ? find_clock(guesser) : NO_GUESS;
    out->has_only_dates = is_date && out->clock == NO_GUESS;
    if (out->clock != NO_GUESS) map(guesser, INPUT_START, column);
    map_if_lacking(guesser, INPUT_START, column);
}

static int find_measure(const struct guesser *guesser, const char *name) {
    if (!strcmp(name, "cost") || !strcmp(name, "spend"))
        return find_sums(guesser, WORDS("cost", "spen", "kosten", "coût", "gast"));
    char stem[5] = {0}; /* as in "Impr." */
    for (size_t size = 0; *name && size < sizeof stem - 1; name++)
        if (*name != '_') stem[size++] = *name;
    return find_sums(guesser, WORDS(stem));
}

/* The clicks come last, so that "Click cost" is taken by then. */
static void guess_measures(struct guesser *guesser) {
    const struct column_defs *measures = &guesser->rules->schema->measures;
    for (unsigned m = BUILT_IN_MEASURES; m < measures->count; m++)
        map_if_lacking(guesser, INPUT_MEASURES + m, find_measure(guesser, measures->items[m].name));
    const bool reads_clicks = guesser->rules->kind == READS_CLICKS;
    const int clicks = find_sums(guesser, WORDS("clic", "hits", "klick"));
    const struct text value = sample_value(guesser->sample, clicks);
    const bool may_be_flag = reads_clicks && (text_is(value, "0") || text_is(value, "1"));
    guesser->out.has_count =
        (clicks != NO_GUESS && !may_be_flag) || guesser->out.given >> INPUT_MEASURES & 1;
    if (!reads_clicks) map_if_lacking(guesser, INPUT_MEASURES, clicks);
}

/* Of "Campaign" and "Campaign ID", which are both the campaign, the second is the id. Returns the
 * first, or NO_GUESS if there is no such pair. */
static int guess_id_of_two(struct guesser *guesser, enum id_kind kind) {
    int id = NO_GUESS, name = NO_GUESS;
    for (int i = 0; i < guesser->column_count; i++) {
        const struct input_column column =
            input_column_find(guesser->rules, guesser->sample->names.items[i]);
        if (column.field != kind) continue;
        if (column.renaming) return NO_GUESS;
        *(text_has_any_case(guesser->sample->names.items[i], "id") ? &id : &name) = i;
    }
    if (id == NO_GUESS || name == NO_GUESS) return NO_GUESS;
    map(guesser, kind, id);
    return name;
}

/* A log's path can stand for the ad only if it differs between rows. */
static int find_varying_path(const struct guesser *guesser) {
    const struct sample *sample = guesser->sample;
    const int path = find_by_words(guesser, WORDS("uristem"));
    for (size_t row = 1; path != NO_GUESS && row < sample->row_count; row++)
        if (!text_equal(sample_cell(sample, row, path), sample_cell(sample, 0, path))) return path;
    return NO_GUESS;
}

/* Returns the column that has the name of the narrowest id, or NO_GUESS. */
static int guess_ids(struct guesser *guesser) {
    const char *const *const words[ID_KINDS] = {
        [ID_ACCOUNT] = WORDS("accountid", "customerid", "accountnumber", "account", "advertiser"),
        [ID_CAMPAIGN] = WORDS("campaignid", "campaign", "campagne", "kampagne"),
        [ID_AD] = WORDS("adid", "creativeid", "adname", "creative", "banner", "anzeige", "annonce",
                        "anuncio", "sku")};
    /* "Spend in account currency" and "Campaign budget" name an id, but hold amounts. */
    const char *const *const amounts = WORDS("currency", "spen", "cost", "budget");
    int name = NO_GUESS;
    for (enum id_kind kind = ID_KINDS; kind-- > 0;) {
        const int found = guess_id_of_two(guesser, kind);
        if (name == NO_GUESS) name = found;
        map_if_lacking(guesser, kind, find_except(guesser, words[kind], amounts));
    }
    if (guesser->out.columns[ID_AD] == NO_GUESS)
        map_if_lacking(guesser, ID_AD, find_varying_path(guesser));
    return name;
}

static void map_named(struct guesser *guesser, const char *field, int column) {
    map_if_lacking(guesser, input_field_named(guesser->rules, text_of(field)), column);
}

/* A row describes the narrowest id that it names, and may have only that kind's fields. */
static void guess_profile(struct guesser *guesser, int name) {
    map_named(guesser, "name", name);
    if (guesser->out.columns[ID_AD] != NO_GUESS) return;
    if (guesser->out.columns[ID_CAMPAIGN] != NO_GUESS) {
        map_named(guesser, "daily_budget", find_sums(guesser, WORDS("dailybudget")));
        map_named(guesser, "total_budget",
                  find_sums(guesser, WORDS("totalbudget", "lifetimebudget")));
    } else {
        map_named(guesser, "tz", find_by_words(guesser, WORDS("zone")));
        map_named(guesser, "currency", find_by_words(guesser, WORDS("currency")));
    }
}

struct column_guesses guess_columns(const struct input_rules *rules, const struct sample *sample) {
    struct guesser guesser = {
        .rules = rules,
        .sample = sample,
        .column_count = (int)sample->names.count,
        .out = {.given = input_fields_given(rules, &sample->names, &(uint32_t){0}),
                .clock = NO_GUESS}};
    for (unsigned field = 0; field < INPUT_FIELDS; field++) guesser.out.columns[field] = NO_GUESS;
    for (int i = 0; i < guesser.column_count; i++) {
        const struct input_column column = input_column_find(rules, sample->names.items[i]);
        if (column.field < INPUT_FIELDS && !column.parts &&
            (column.renaming || guesser.out.columns[column.field] == NO_GUESS))
            guesser.out.columns[column.field] = i;
    }

    const int name = guess_ids(&guesser);
    if (rules->kind == READS_PROFILES) {
        guess_profile(&guesser, name);
        return guesser.out;
    }
    guess_time(&guesser);
    guess_measures(&guesser);
    if (rules->kind == READS_CLICKS)
        map_if_lacking(&guesser, INPUT_CLICK_ID,
                       find_by_words(&guesser, WORDS("requestid", "eventid", "uuid")));
    else
        map_if_lacking(&guesser, INPUT_END,
                       find_by_words(&guesser, WORDS("reportingends", "datestop")));
    return guesser.out;
}
