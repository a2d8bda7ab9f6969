#include "ingest/parse/spelling.h"

#include "storage/base/numbers.h"

enum {
    IN_REPORTS = 1 << READS_REPORTS,
    IN_TOTALS = 1 << READS_TOTALS | IN_REPORTS, /* a report may be spelled as totals are */
    IN_CLICKS = 1 << READS_CLICKS,
    IN_ALL = IN_TOTALS | IN_CLICKS | 1 << READS_PROFILES,
};

static const struct alias {
    const char *name;
    unsigned field, where;
} aliases[] = {
    {"ad_id", ID_AD, IN_ALL},
    {"account_id", ID_ACCOUNT, IN_ALL},
    {"campaign_id", ID_CAMPAIGN, IN_ALL},
    {"watermark", INPUT_WATERMARK, IN_TOTALS | IN_CLICKS},
    {"minute", INPUT_START, IN_TOTALS},
    {"window_start", INPUT_START, IN_TOTALS},
    {"window_start_ms", INPUT_START, IN_TOTALS},
    {"window.start", INPUT_START, IN_TOTALS},
    {"count", INPUT_MEASURES + MEASURE_VALID, IN_TOTALS},
    {"clicks", INPUT_MEASURES + MEASURE_VALID, IN_TOTALS},
    {"valid_clicks", INPUT_MEASURES + MEASURE_VALID, IN_TOTALS},
    {"invalid_clicks", INPUT_MEASURES + MEASURE_INVALID, IN_TOTALS},
    {"end", INPUT_END, IN_TOTALS},
    {"window_end", INPUT_END, IN_TOTALS},
    {"window_end_ms", INPUT_END, IN_TOTALS},
    {"window.end", INPUT_END, IN_TOTALS},
    {"window_time", INPUT_WINDOW_TIME, IN_TOTALS},

    {"day", INPUT_START, IN_REPORTS},
    {"date", INPUT_START, IN_REPORTS},
    {"end_date", INPUT_END, IN_REPORTS},
    {"reporting_ends", INPUT_END, IN_REPORTS},

    {"click_id", INPUT_CLICK_ID, IN_CLICKS},
    {"impression_id", INPUT_CLICK_ID, IN_CLICKS},
    {"happened", INPUT_START, IN_CLICKS},
    {"timestamp", INPUT_START, IN_CLICKS},
    {"click_timestamp", INPUT_START, IN_CLICKS},
    {"event_time", INPUT_START, IN_CLICKS},
};

const char *input_trait_name(unsigned field, unsigned spelling) {
    static const char *const names[TRAITS][MOST_TRAIT_NAMES] = {{"event"},
                                                                {"reason"},
                                                                {"shown"},
                                                                {"ip"},
                                                                {"agent", "user_agent"},
                                                                {"viewer", "viewer_hash"},
                                                                {"in_data_centre"}};
    return names[field - FIRST_TRAIT][spelling];
}

static void skip_separators(struct text *name) {
    while (name->size && (name->data[0] == '_' || name->data[0] == '-' || is_space(name->data[0])))
        *name = text_after(*name, 1);
}

/* Takes what the two have in common off the start of both. */
static void skip_common(struct text *a, struct text *b) {
    for (;; *a = text_after(*a, 1), *b = text_after(*b, 1)) {
        skip_separators(a);
        skip_separators(b);
        if (!a->size || !b->size || ascii_lower(a->data[0]) != ascii_lower(b->data[0])) return;
    }
}

bool names_match(struct text a, struct text b) {
    skip_common(&a, &b);
    return !a.size && !b.size;
}

static bool is_under(struct text name, struct text path) {
    skip_common(&name, &path);
    return !path.size && text_skip(&name, ".");
}

const char *input_field_name(const struct input_rules *rules, unsigned field) {
    if (field < ID_KINDS) return id_kind_name(field);
    if (field == INPUT_START)
        return rules->kind == READS_CLICKS || rules->kind == READS_REPORTS ? "time" : "start";
    if (field == INPUT_WATERMARK) return "watermark";
    if (field == INPUT_CLICK_ID) return "id";
    if (field >= FIRST_TRAIT) return input_trait_name(field, 0);
    return field < INPUT_MEASURES ? rules->schema->dimensions.items[field - INPUT_DIMENSIONS].name
                                  : rules->schema->measures.items[field - INPUT_MEASURES].name;
}

static bool has_field(const struct input_rules *rules, unsigned field) {
    const struct schema *schema = rules->schema;
    if (field == INPUT_START) return rules->kind != READS_PROFILES;
    return field < INPUT_DIMENSIONS + schema->dimensions.count ||
           (field >= INPUT_MEASURES && field < INPUT_MEASURES + schema->measures.count);
}

static unsigned find_trait(struct text name) {
    for (unsigned field = FIRST_TRAIT; field < INPUT_FIELDS; field++)
        for (unsigned i = 0; i < MOST_TRAIT_NAMES && input_trait_name(field, i); i++)
            if (names_match(name, text_of(input_trait_name(field, i)))) return field;
    return INPUT_UNKNOWN;
}

unsigned input_field_named(const struct input_rules *rules, struct text name) {
    for (unsigned field = 0; field < INPUT_WATERMARK; field++)
        if (has_field(rules, field) && names_match(name, text_of(input_field_name(rules, field))))
            return field;
    if (rules->kind == READS_REPORTS && names_match(name, TEXT("start"))) return INPUT_START;
    if (rules->kind != READS_CLICKS) return INPUT_UNKNOWN;
    return names_match(name, TEXT("id")) ? INPUT_CLICK_ID : find_trait(name);
}

static bool misreads(const struct input_rules *rules, const char *name) {
    return name &&
           input_field_find(rules, text_of(name)) != input_field_named(rules, text_of(name));
}

bool input_rules_misread_standard(const struct input_rules *rules) {
    for (unsigned field = 0; field < INPUT_FIELDS; field++) {
        const bool exists = has_field(rules, field) || field >= INPUT_CLICK_ID;
        if (exists && misreads(rules, input_field_name(rules, field))) return true;
        if (field >= FIRST_TRAIT && misreads(rules, input_trait_name(field, 1))) return true;
    }
    return false;
}

static unsigned find_alias(const struct input_rules *rules, struct text path) {
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (aliases[i].where >> rules->kind & 1 && names_match(path, text_of(aliases[i].name)))
            return aliases[i].field;
    return INPUT_UNKNOWN;
}

/* One config renames the fields of totals and of clicks, so a renaming may be for the other. Of
 * what it renames or ignores, only the ids concern a profile. */
static struct input_column find_own_meaning(const struct input_rules *rules, struct text path) {
    const unsigned named = input_field_named(rules, path);
    const bool is_fixed =
        rules->is_standard_form || (rules->kind == READS_PROFILES && named >= ID_KINDS);
    for (size_t i = 0; i < rules->renaming_count; i++) {
        const struct renaming *renaming = &rules->renamings[i];
        if (named != INPUT_UNKNOWN && is_fixed &&
            (rules->is_standard_form || !renaming->is_for_file))
            continue;
        const unsigned field = renaming->name.size && names_match(path, renaming->name)
                                   ? input_field_named(rules, renaming->field)
                                   : INPUT_UNKNOWN;
        if (field != INPUT_UNKNOWN)
            return (struct input_column){.field = field, .renaming = renaming};
    }
    for (size_t i = 0; !(named != INPUT_UNKNOWN && is_fixed) && i < rules->ignored.count; i++)
        if (names_match(path, rules->ignored.items[i]) || is_under(path, rules->ignored.items[i]))
            return (struct input_column){.field = INPUT_PASSED_OVER};
    return (struct input_column){.field = named == INPUT_UNKNOWN ? find_alias(rules, path) : named};
}

struct input_column input_column_find(const struct input_rules *rules, struct text path) {
    struct input_column column = find_own_meaning(rules, path);
    unsigned part = 0;
    for (size_t i = 0; !rules->is_standard_form && i < rules->renaming_count; i++)
        for (unsigned p = 0; p < rules->renamings[i].part_count; p++, part++)
            column.parts |= (unsigned)names_match(path, rules->renamings[i].parts[p]) << part;
    if (column.parts && column.field == INPUT_UNKNOWN) column.field = INPUT_PASSED_OVER;
    return column;
}

uint32_t input_fields_given(const struct input_rules *rules, const struct text_list *names,
                            uint32_t *named) {
    uint32_t given = 0, parts = 0;
    for (size_t i = 0; i < names->count; i++) {
        const struct input_column column = input_column_find(rules, names->items[i]);
        if (names->items[i].size && column.field < INPUT_FIELDS) given |= 1U << column.field;
        parts |= column.parts;
    }
    *named = given;
    for (size_t i = 0; i < rules->renaming_count; parts >>= rules->renamings[i++].part_count) {
        const uint32_t all = (1U << rules->renamings[i].part_count) - 1;
        if (all && (parts & all) == all)
            given |= 1U << input_field_named(rules, rules->renamings[i].field);
    }
    for (size_t i = 0; i < rules->constant_count; i++) given |= 1U << rules->constants[i].field;
    return given & ((1U << INPUT_FIELDS) - 1);
}

bool input_has_fields_under(const struct input_rules *rules, struct text path) {
    for (size_t i = 0; i < rules->renaming_count; i++) {
        if (is_under(rules->renamings[i].name, path)) return true;
        for (unsigned p = 0; p < rules->renamings[i].part_count; p++)
            if (is_under(rules->renamings[i].parts[p], path)) return true;
    }
    for (size_t i = 0; i < rules->ignored.count; i++)
        if (is_under(rules->ignored.items[i], path)) return true;
    return names_match(path, TEXT("window"));
}

bool input_reserves(struct text name) {
    const struct schema built_in = {.measures = schema_default().measures};
    return input_field_find(&(struct input_rules){.schema = &built_in}, name) != INPUT_UNKNOWN ||
           names_match(name, TEXT("window")) || names_match(name, TEXT("schema")) ||
           names_match(name, TEXT("payload"));
}
