#include "tools/clickroll/node/config/setting.h"

#include "storage/base/text/suggest.h"
#include "storage/base/time/instant.h"

#include <inttypes.h>

static bool unknown_key(const char *key, const struct setting *settings, struct error *err) {
    struct buffer known = {0};
    struct suggestion meant = {.typed = text_of(key)};
    for (; settings->key; settings++) {
        buffer_printf(&known, "%s%s", known.size ? ", " : "the keys are ", settings->key);
        suggestion_consider(&meant, settings->key);
    }
    error_set(err, ERR_INVALID, "unknown key \"%s\"; %s", key,
              suggestion_hint(&meant, buffer_string(&known)));
    buffer_free(&known);
    return false;
}

bool settings_read(struct config *config, json_t *object, const struct setting *settings,
                   struct error *err) {
    if (!json_is_object(object)) return must_be("a JSON object", err);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        const struct setting *setting = settings;
        while (setting->key && strcmp(setting->key, key) != 0) setting++;
        if (!setting->key) return unknown_key(key, settings, err);
        if (!setting->read(config, value, err)) return error_wrap(err, "%s", key);
    }
    return true;
}

bool read_count(json_t *value, uint64_t largest, uint64_t *out, struct error *err) {
    *out = (uint64_t)json_integer_value(value);
    return (*out >= 1 && *out <= largest) ||
           error_set(err, ERR_INVALID, "it must be a whole number from 1 to %" PRIu64, largest);
}

bool read_age(json_t *value, int64_t *seconds, struct error *err) {
    return json_is_null(value) ||
           duration_parse((struct text){json_string_value(value), json_string_length(value)},
                          seconds) ||
           must_be("an age such as \"90m\", \"36h\" or \"30d\", or null for no limit", err);
}

bool read_string(json_t *value, const char **out, struct error *err) {
    *out = json_string_value(value);
    return json_string_length(value) || must_be("text", err);
}

static bool read_path_from(struct config *config, const char *folder, json_t *value,
                           const char **out, struct error *err) {
    if (!read_string(value, out, err)) return false;
    if (**out == '/') return true;
    const struct path path = path_format("%s/%s", folder, *out);
    struct text text = text_of(path.text);
    if (!text_copy(&config->paths, &text, err)) return false;
    *out = text.data;
    return true;
}

bool read_path(struct config *config, json_t *value, const char **out, struct error *err) {
    return read_path_from(config, config->folder.text, value, out, err);
}

bool read_absolute_path(struct config *config, json_t *value, const char **out, struct error *err) {
    char folder[PATH_MAX];
    return read_path_from(config,
                          realpath(config->folder.text, folder) ? folder : config->folder.text,
                          value, out, err);
}

bool read_switch(json_t *value, bool *out, struct error *err) {
    *out = json_is_true(value);
    return json_is_boolean(value) || must_be("true or false", err);
}
