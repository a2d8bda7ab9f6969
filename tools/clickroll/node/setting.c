#include "tools/clickroll/node/setting.h"

#include "tools/clickroll/cli/suggest.h"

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
