/* The config's `ratios` and `budgets`. They name measures, which may be the stored ones, so they
 * are looked up only once the schema is known. */
#include "tools/clickroll/node/config/setting.h"

bool setting_ratios(struct config *config, json_t *object, struct error *err) {
    static const char shape[] = "an object such as {\"ctr\": \"valid/impressions\"}";
    if (!json_is_object(object)) return must_be(shape, err);
    const char *name;
    json_t *formula;
    json_object_foreach(object, name, formula) {
        if (!json_is_string(formula)) return must_be(shape, err);
    }
    config->ratios = object;
    return true;
}

static bool read_budget_measure(struct config *config, json_t *value, struct error *err) {
    return read_string(value, &config->budget_measure, err);
}

bool setting_budgets(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"measure", read_budget_measure}, {0}};
    return settings_read(config, value, settings, err) &&
           (config->budget_measure || error_set(err, ERR_INVALID, "it needs a measure"));
}

/* A ratio stands in a row beside these, and beside the schema's columns. */
static bool is_in_rows(const struct schema *schema, struct text name) {
    static const char *const fields[] = {
        "bucket",   "start", "count",        "final",         "status",  "previous",    "account",
        "campaign", "ad",    "account_name", "campaign_name", "ad_name", "hour_of_day", "weekday"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (text_is(name, fields[i])) return true;
    return column_defs_find(&schema->dimensions, name) >= 0 ||
           column_defs_find(&schema->measures, name) >= 0;
}

static bool add_ratio(struct figures *figures, const char *name, struct text formula,
                      struct error *err) {
    /* It is spelled as a measure is. */
    if (!column_defs_add(&(struct column_defs){0}, COLUMN_MEASURE, text_of(name), err))
        return false;
    if (is_in_rows(figures->schema, text_of(name)))
        return error_set(err, ERR_INVALID, "rows have a field of that name already");
    return figures_add_ratio(figures, name, formula, err);
}

bool settings_resolve_reports(const struct config *config, const struct schema *schema,
                              struct report_settings *out, struct error *err) {
    *out = (struct report_settings){.figures.schema = schema, .budget_measure = -1};
    const char *name;
    json_t *formula;
    json_object_foreach(config->ratios, name, formula) {
        if (!add_ratio(&out->figures, name, json_text(formula), err))
            return error_wrap(err, "ratios: %.70s", name);
    }
    unsigned measure;
    if (!config->budget_measure) return true;
    if (!schema_find_measure(schema, text_of(config->budget_measure), &measure, err))
        return error_wrap(err, "budgets: measure");
    out->budget_measure = (int)measure;
    return true;
}
