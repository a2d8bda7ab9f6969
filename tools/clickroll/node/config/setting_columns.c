/* The config's `dimensions` and `measures`. Each is a list of names, or of objects with a name. */
#include "http/auth/json_text.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/node/config/setting.h"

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

static struct column_def *last_of(struct column_defs *defs) {
    return &defs->items[defs->count - 1];
}

static bool read_nothing(struct config *config, json_t *value, struct error *err) {
    (void)config, (void)value, (void)err;
    return true;
}

static bool read_since(struct config *config, json_t *value, struct error *err) {
    struct column_def *dimension = last_of(&config->schema.schema.dimensions);
    struct instant since = {0};
    if (!json_is_null(value) &&
        (!instant_parse(json_text(value), (struct time_style){.zone = zone_utc()}, &since, err) ||
         since.nanoseconds || since.seconds % HOUR_SECONDS || since.seconds < EARLIEST_START)) {
        const int64_t near = since.seconds < EARLIEST_START ? clock_now() : since.seconds;
        return error_set(err, ERR_INVALID,
                         "it must be a whole UTC hour, as in {\"name\": \"%s\", \"since\": \"%s\"}",
                         dimension->name, instant_utc(round_up(near + 1, HOUR_SECONDS)).text);
    }
    dimension->since = since.seconds;
    return true;
}

static bool read_decimals(struct config *config, json_t *value, struct error *err) {
    const json_int_t decimals = json_integer_value(value);
    if (!json_is_integer(value) || decimals < 0 || decimals > MOST_DECIMALS)
        return must_be("a whole number from 0 to 6", err);
    last_of(&config->schema.schema.measures)->decimals = (unsigned)decimals;
    return true;
}

static bool read_money(struct config *config, json_t *value, struct error *err) {
    last_of(&config->schema.schema.measures)->money = json_is_true(value)    ? MONEY_YES
                                                      : json_is_false(value) ? MONEY_NO
                                                                             : MONEY_UNSAID;
    return json_is_boolean(value) || json_is_null(value) || must_be("true or false", err);
}

static bool read_columns(struct config *config, struct column_defs *defs, enum column_kind kind,
                         json_t *list, struct error *err) {
    static const char shape[] = "a list of names, or of objects that have a name";
    static const struct setting settings[][4] = {
        [COLUMN_DIMENSION] = {{"name", read_nothing}, {"since", read_since}},
        [COLUMN_MEASURE] = {
            {"name", read_nothing}, {"decimals", read_decimals}, {"money", read_money}}};
    if (!json_is_array(list)) return must_be(shape, err);
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *column = json_array_get(list, i);
        const char *name =
            json_string_value(json_is_object(column) ? json_object_get(column, "name") : column);
        if (!name) return must_be(shape, err);
        if (is_api_name(text_of(name)))
            return error_set(err, ERR_INVALID, "the API already uses the name \"%s\"", name);
        if (!check_unused(defs, name, err) || !column_defs_add(defs, kind, text_of(name), err))
            return false;
        if (json_is_object(column) && !settings_read(config, column, settings[kind], err))
            return error_wrap(err, "%s", name);
    }
    return true;
}

bool setting_dimensions(struct config *config, json_t *value, struct error *err) {
    config->schema.names_dimensions = true;
    config->schema.schema.dimensions.count = 0;
    return read_columns(config, &config->schema.schema.dimensions, COLUMN_DIMENSION, value, err);
}

bool setting_measures(struct config *config, json_t *value, struct error *err) {
    config->schema.names_measures = true;
    return read_columns(config, &config->schema.schema.measures, COLUMN_MEASURE, value, err);
}

bool settings_check_names(const struct schema *schema, struct error *err) {
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (!check_unused(&schema->dimensions, schema->measures.items[m].name, err))
            return error_wrap(err, "measures");
    return true;
}
