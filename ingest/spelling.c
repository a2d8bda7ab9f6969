#include "ingest/spelling.h"

#include "storage/base/numbers.h"

static const struct alias {
    const char *name;
    unsigned field;
} aliases[] = {
    {"ad_id", ID_AD},
    {"account_id", ID_ACCOUNT},
    {"campaign_id", ID_CAMPAIGN},
    {"minute", INPUT_START},
    {"window_start", INPUT_START},
    {"window_start_ms", INPUT_START},
    {"window.start", INPUT_START},
    {"count", INPUT_MEASURES + MEASURE_VALID},
    {"clicks", INPUT_MEASURES + MEASURE_VALID},
    {"valid_clicks", INPUT_MEASURES + MEASURE_VALID},
    {"invalid_clicks", INPUT_MEASURES + MEASURE_INVALID},
    {"watermark", INPUT_WATERMARK},
    {"end", INPUT_PASSED_OVER},
    {"window_end", INPUT_PASSED_OVER},
    {"window_end_ms", INPUT_PASSED_OVER},
    {"window_time", INPUT_PASSED_OVER},
    {"window.end", INPUT_PASSED_OVER},
};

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

const char *input_field_name(const struct schema *schema, unsigned field) {
    if (field < ID_KINDS) return id_kind_name(field);
    if (field == INPUT_START) return "start";
    if (field == INPUT_WATERMARK) return "watermark";
    return field < INPUT_MEASURES ? schema->dimensions.items[field - INPUT_DIMENSIONS]
                                  : schema->measures.items[field - INPUT_MEASURES];
}

unsigned input_field_named(const struct schema *schema, struct text name) {
    for (unsigned field = 0; field < INPUT_MEASURES + schema->measures.count; field++) {
        const bool exists =
            field < INPUT_DIMENSIONS + schema->dimensions.count || field >= INPUT_MEASURES;
        if (exists && names_match(name, text_of(input_field_name(schema, field)))) return field;
    }
    return INPUT_UNKNOWN;
}

static unsigned find_alias(struct text path) {
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (names_match(path, text_of(aliases[i].name))) return aliases[i].field;
    return INPUT_UNKNOWN;
}

unsigned input_field_find(const struct input_rules *rules, struct text path) {
    for (size_t i = 0; i < rules->renaming_count; i++)
        if (names_match(path, rules->renamings[i].name))
            return input_field_named(rules->schema, rules->renamings[i].field);
    for (size_t i = 0; i < rules->ignored.count; i++)
        if (names_match(path, rules->ignored.items[i]) || is_under(path, rules->ignored.items[i]))
            return INPUT_PASSED_OVER;
    const unsigned field = input_field_named(rules->schema, path);
    return field == INPUT_UNKNOWN ? find_alias(path) : field;
}

bool input_has_fields_under(const struct input_rules *rules, struct text path) {
    for (size_t i = 0; i < rules->renaming_count; i++)
        if (is_under(rules->renamings[i].name, path)) return true;
    for (size_t i = 0; i < rules->ignored.count; i++)
        if (is_under(rules->ignored.items[i], path)) return true;
    return names_match(path, TEXT("window"));
}

bool input_reserves(struct text name) {
    const struct schema built_in = {.measures = schema_default().measures};
    return input_field_named(&built_in, name) != INPUT_UNKNOWN ||
           find_alias(name) != INPUT_UNKNOWN || names_match(name, TEXT("window")) ||
           names_match(name, TEXT("schema")) || names_match(name, TEXT("payload"));
}
