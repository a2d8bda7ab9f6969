/* The config's keys on what rows hold, and how they are read. */
#include "tools/clickroll/node/setting.h"

static bool is_api_name(struct text name) {
    static const char *const names[] = {
        "bucket", "by",          "check",    "date_order", "drift",  "filter",   "final", "format",
        "from",   "granularity", "group_by", "ids",        "ignore", "input_tz", "last",  "n",
        "sort",   "source",      "status",   "to",         "tz",     "id",       "time"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names_match(name, text_of(names[i]))) return true;
    return input_reserves(name);
}

static bool check_unused(const struct column_defs *defs, const char *name, struct error *err) {
    for (unsigned i = 0; i < defs->count; i++)
        if (names_match(text_of(name), text_of(defs->items[i].name)))
            return error_set(err, ERR_INVALID, "\"%s\" is taken by another dimension or measure",
                             name);
    return true;
}

static bool read_names(struct column_defs *defs, enum column_kind kind, json_t *list,
                       struct error *err) {
    if (!json_is_array(list)) return must_be("a list of names", err);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name) return must_be("a list of names", err);
        if (is_api_name(text_of(name)))
            return error_set(err, ERR_INVALID, "the API already uses the name \"%s\"", name);
        if (!check_unused(defs, name, err) || !column_defs_add(defs, kind, text_of(name), err))
            return false;
    }
    return true;
}

bool setting_dimensions(struct config *config, json_t *value, struct error *err) {
    config->schema.names_dimensions = true;
    config->schema.schema.dimensions.count = 0;
    return read_names(&config->schema.schema.dimensions, COLUMN_DIMENSION, value, err);
}

bool setting_measures(struct config *config, json_t *value, struct error *err) {
    config->schema.names_measures = true;
    return read_names(&config->schema.schema.measures, COLUMN_MEASURE, value, err);
}

bool setting_fields(struct config *config, json_t *object, struct error *err) {
    static const char shape[] = "an object such as {\"ad\": \"creative.id\"}";
    if (!json_is_object(object)) return must_be(shape, err);
    const char *field;
    json_t *name;
    json_object_foreach(object, field, name) {
        if (!json_string_length(name)) return must_be(shape, err);
        for (size_t i = 0; i < config->renamings.count; i++)
            if (names_match(config->renamings.items[i].name, json_text(name)))
                return error_set(err, ERR_INVALID, "two fields are read from \"%.*s\"",
                                 TEXT_SHOWN(json_text(name)));
        if (!list_push(&config->renamings, ((struct renaming){text_of(field), json_text(name)}),
                       err))
            return false;
    }
    config->rules.renamings = config->renamings.items;
    config->rules.renaming_count = config->renamings.count;
    return true;
}

bool setting_ignore(struct config *config, json_t *list, struct error *err) {
    if (!json_is_array(list)) return must_be("a list of names", err);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const struct text name = json_text(json_array_get(list, i));
        if (!name.size) return must_be("a list of names", err);
        if (!list_push(&config->rules.ignored, name, err)) return false;
    }
    return true;
}

bool setting_input_tz(struct config *config, json_t *value, struct error *err) {
    return json_is_string(value) ? zone_find(json_text(value), &config->rules.times.zone, err)
                                 : must_be("the name of a time zone", err);
}

bool setting_date_order(struct config *config, json_t *value, struct error *err) {
    return json_is_string(value)
               ? date_order_parse(json_text(value), &config->rules.times.date_order, err)
               : json_is_null(value) || must_be("\"dmy\" or \"mdy\"", err);
}

static bool read_switch(json_t *value, bool *out, struct error *err) {
    *out = json_is_true(value);
    return json_is_boolean(value) || must_be("true or false", err);
}

bool setting_strict(struct config *config, json_t *value, struct error *err) {
    return read_switch(value, &config->rules.strict, err);
}

bool setting_watermarks(struct config *config, json_t *value, struct error *err) {
    return read_switch(value, &config->rules.watermarks, err);
}

bool settings_check_names(const struct schema *schema, struct error *err) {
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (!check_unused(&schema->dimensions, schema->measures.items[m].name, err))
            return error_wrap(err, "measures");
    return true;
}
