/* The config's keys on how rows are read. */
#include "tools/clickroll/node/config/setting.h"

/* A name, or a list of names to join. */
static bool read_renaming(json_t *names, struct renaming *renaming) {
    renaming->name = json_text(names);
    if (!json_is_array(names)) return renaming->name.size;
    if (json_array_size(names) > MOST_JOINED_NAMES) return false;
    for (; renaming->part_count < json_array_size(names); renaming->part_count++)
        if (!(renaming->parts[renaming->part_count] =
                  json_text(json_array_get(names, renaming->part_count)))
                 .size)
            return false;
    return renaming->part_count;
}

bool setting_fields(struct config *config, json_t *object, struct error *err) {
    static const char shape[] = "an object such as {\"ad\": \"creative.id\"}, or with lists of up "
                                "to four names to join, as in {\"time\": [\"date\", \"hour\"]}";
    if (!json_is_object(object)) return must_be(shape, err);
    const char *field;
    json_t *names;
    unsigned parts = 0;
    json_object_foreach(object, field, names) {
        struct renaming renaming = {.field = text_of(field)};
        if (!read_renaming(names, &renaming)) return must_be(shape, err);
        if ((parts += renaming.part_count) > MOST_PARTS)
            return error_set(err, ERR_INVALID, "at most %d names may be joined in all", MOST_PARTS);
        for (size_t i = 0; renaming.name.size && i < config->renamings.count; i++)
            if (names_match(config->renamings.items[i].name, renaming.name))
                return error_set(err, ERR_INVALID, "two fields are read from \"%.*s\"",
                                 TEXT_SHOWN(renaming.name));
        if (!list_push(&config->renamings, renaming, err)) return false;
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
