/* Table-driven parsing of the config: each key of a JSON object has a function that reads its
 * value. An unknown key is an error, with a suggestion. Private to config.c and the setting_ files.
 */
#pragma once

#include "http/auth/json_text.h"
#include "tools/clickroll/node/config/config.h"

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

/* Each reads one kind of value. */
bool read_count(json_t *value, uint64_t largest, uint64_t *out, struct error *err);
/* Leaves `seconds` alone for null. */
bool read_age(json_t *value, int64_t *seconds, struct error *err);
bool read_string(json_t *value, const char **out, struct error *err);
/* A relative path starts at the config's folder. */
bool read_path(struct config *config, json_t *value, const char **out, struct error *err);
/* The same, for a path that a command in another directory may get from the server. */
bool read_absolute_path(struct config *config, json_t *value, const char **out, struct error *err);
bool read_switch(json_t *value, bool *out, struct error *err);

/* Those on topics: setting_kafka.c. */
setting_reader setting_kafka, setting_click_kafka;
/* Those on raw clicks: setting_clicks.c. */
setting_reader setting_clicks, setting_events, setting_rules, setting_dedup_bytes;
/* Fails if they name a dimension or a measure that the schema lacks. */
bool settings_check_clicks(const struct config *config, const struct schema *schema,
                           struct error *err);
/* Those on what rows hold: setting_columns.c. */
setting_reader setting_dimensions, setting_measures;
/* Those on reports: setting_reports.c. */
setting_reader setting_ratios, setting_budgets;
/* Those on how rows are read: setting_rows.c. */
setting_reader setting_fields, setting_ignore, setting_input_tz, setting_date_order, setting_strict,
    setting_watermarks;
/* Fails if a dimension and a measure have one name. */
bool settings_check_names(const struct schema *schema, struct error *err);
