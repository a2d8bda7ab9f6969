/* Table-driven parsing of the config: each key of a JSON object has a function that reads its
 * value. An unknown key is an error, with a suggestion. Private to config.c and the setting_ files.
 */
#pragma once

#include "http/auth/json_text.h"
#include "tools/clickroll/node/config.h"

typedef bool setting_reader(struct config *config, json_t *value, struct error *err);

struct setting {
    const char *key;
    setting_reader *read;
};

/* `settings` ends in {0}. */
bool settings_read(struct config *config, json_t *object, const struct setting *settings,
                   struct error *err);

static inline bool must_be(const char *what, struct error *err) {
    return error_set(err, ERR_INVALID, "it must be %s", what);
}

/* Those on what rows hold: setting_columns.c. */
setting_reader setting_dimensions, setting_measures;
/* Those on how rows are read: setting_rows.c. */
setting_reader setting_fields, setting_ignore, setting_input_tz, setting_date_order, setting_strict,
    setting_watermarks;
/* Fails if a dimension and a measure have one name. */
bool settings_check_names(const struct schema *schema, struct error *err);
