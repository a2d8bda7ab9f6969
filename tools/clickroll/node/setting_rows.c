/* The config's keys on how rows are read. */
#include "tools/clickroll/node/setting.h"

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

bool setting_strict(struct config *config, json_t *value, struct error *err) {
    return read_switch(value, &config->rules.strict, err);
}

bool setting_watermarks(struct config *config, json_t *value, struct error *err) {
    return read_switch(value, &config->rules.watermarks, err);
}
