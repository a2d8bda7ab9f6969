#include "tools/clickroll/config.h"

#include "storage/base/instant.h"

#include <inttypes.h>
#include <jansson.h>

/* One key of an object in the config. */
struct setting {
    const char *key;
    bool (*read)(struct config *config, json_t *value, struct error *err);
};

static bool must_be(const char *what, struct error *err) {
    return error_set(err, ERR_INVALID, "it must be %s", what);
}

static bool unknown_key(const char *key, const struct setting *settings, struct error *err) {
    struct buffer known = {0};
    for (; settings->key; settings++)
        buffer_printf(&known, "%s%s", known.size ? ", " : "", settings->key);
    error_set(err, ERR_INVALID, "unknown key \"%s\"; the keys are %s", key, buffer_string(&known));
    buffer_free(&known);
    return false;
}

/* `settings` ends in {0}. */
static bool read_object(struct config *config, json_t *object, const struct setting *settings,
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

/* Names in rows, parameters and replies. Input ignores underscores, so the comparison does too. */
static const char *const api_names[] = {
    "account",
    "account_id",
    "ad",
    "ad_id",
    "bucket",
    "by",
    "campaign",
    "campaign_id",
    "clicks",
    "count",
    "date_order",
    "drift",
    "end",
    "filter",
    "final",
    "format",
    "from",
    "granularity",
    "group_by",
    "ids",
    "ignore",
    "input_tz",
    "invalid",
    "invalid_clicks",
    "last",
    "minute",
    "n",
    "payload",
    "schema",
    "sort",
    "source",
    "start",
    "status",
    "to",
    "tz",
    "valid",
    "valid_clicks",
    "watermark",
    "window",
    "window_end",
    "window_end_ms",
    "window_start",
    "window_start_ms",
    "window_time",
};

static bool is_same_name(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "_");
        b += strspn(b, "_");
        if (*a != *b || !*a) return *a == *b;
    }
}

static bool check_unused(const struct names *names, const char *name, struct error *err) {
    for (unsigned i = 0; i < names->count; i++)
        if (is_same_name(name, names->items[i]))
            return error_set(err, ERR_INVALID, "\"%s\" is taken by another dimension or measure",
                             name);
    return true;
}

static bool read_names(struct names *names, json_t *list, struct error *err) {
    if (!json_is_array(list)) return must_be("a list of names", err);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name) return must_be("a list of names", err);
        for (size_t a = 0; a < COUNT_OF(api_names); a++)
            if (is_same_name(name, api_names[a]))
                return error_set(err, ERR_INVALID, "the API already uses the name \"%s\"", name);
        if (!check_unused(names, name, err) || !names_add(names, text_of(name), err)) return false;
    }
    return true;
}

static bool read_dimensions(struct config *config, json_t *value, struct error *err) {
    config->schema.names_dimensions = true;
    config->schema.schema.dimensions.count = 0;
    return read_names(&config->schema.schema.dimensions, value, err);
}

static bool read_measures(struct config *config, json_t *value, struct error *err) {
    config->schema.names_measures = true;
    return read_names(&config->schema.schema.measures, value, err);
}

static bool read_filters(struct config *config, json_t *object, struct error *err) {
    static const char shape[] = "an object such as {\"001\": \"country!=US\"}";
    if (!json_is_object(object)) return must_be(shape, err);
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (!json_string_length(value)) return must_be(shape, err);
        if (!list_push(&config->filters, ((struct named_filter){name, json_string_value(value)}),
                       err))
            return false;
    }
    return true;
}

static bool read_count(json_t *value, uint64_t largest, uint64_t *out, struct error *err) {
    *out = (uint64_t)json_integer_value(value);
    return (*out >= 1 && *out <= largest) ||
           error_set(err, ERR_INVALID, "it must be a whole number from 1 to %" PRIu64, largest);
}

static bool read_buckets(struct config *config, json_t *value, struct error *err) {
    return read_count(value, 10000000, &config->limits.buckets, err);
}

static bool read_rows(struct config *config, json_t *value, struct error *err) {
    return read_count(value, 100000000, &config->limits.rows, err);
}

static bool read_body_bytes(struct config *config, json_t *value, struct error *err) {
    return read_count(value, 1 << 30, &config->body_bytes, err);
}

static bool read_query_seconds(struct config *config, json_t *value, struct error *err) {
    const double seconds = json_number_value(value);
    if (seconds < 0.001 || seconds > DAY_SECONDS)
        return must_be("a number from 0.001 to 86400", err);
    config->limits.milliseconds = (int64_t)(1000 * seconds);
    return true;
}

static bool read_limits(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"buckets", read_buckets},
                                              {"rows", read_rows},
                                              {"body_bytes", read_body_bytes},
                                              {"query_seconds", read_query_seconds},
                                              {0}};
    return read_object(config, value, settings, err);
}

static bool read_age(json_t *value, int64_t *seconds, struct error *err) {
    return json_is_null(value) ||
           duration_parse((struct text){json_string_value(value), json_string_length(value)},
                          seconds) ||
           must_be("an age such as \"90m\", \"36h\" or \"30d\", or null for no limit", err);
}

static bool read_minute_age(struct config *config, json_t *value, struct error *err) {
    return read_age(value, &config->retention.tier_seconds[TIER_MINUTE], err);
}

static bool read_hour_age(struct config *config, json_t *value, struct error *err) {
    return read_age(value, &config->retention.tier_seconds[TIER_HOUR], err);
}

static bool read_day_age(struct config *config, json_t *value, struct error *err) {
    return read_age(value, &config->retention.tier_seconds[TIER_DAY], err);
}

static bool read_final_age(struct config *config, json_t *value, struct error *err) {
    return read_age(value, &config->retention.final_seconds, err);
}

static bool read_retention(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"minute", read_minute_age},
                                              {"hour", read_hour_age},
                                              {"day", read_day_age},
                                              {"final", read_final_age},
                                              {0}};
    if (!read_object(config, value, settings, err)) return false;
    const int64_t *kept = config->retention.tier_seconds;
    for (enum tier tier = TIER_HOUR; tier < TIER_COUNT; tier++)
        if (kept[tier] && (!kept[tier - 1] || kept[tier - 1] > kept[tier]))
            return error_set(err, ERR_INVALID, "%s needs a limit no longer than that of %s",
                             tier_name(tier - 1), tier_name(tier));
    return true;
}

static bool read_document(struct config *config, struct text text, struct error *err) {
    static const struct setting settings[] = {
        {"dimensions", read_dimensions}, {"measures", read_measures}, {"filters", read_filters},
        {"retention", read_retention},   {"limits", read_limits},     {0}};
    json_error_t failure;
    text_skip(&text, UTF8_BOM);
    config->document = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &failure);
    if (!config->document)
        return error_set(err, ERR_INVALID, "line %d: %s", failure.line, failure.text);
    if (!read_object(config, config->document, settings, err)) return false;
    const struct schema *schema = &config->schema.schema;
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (!check_unused(&schema->dimensions, schema->measures.items[m], err))
            return error_wrap(err, "measures");
    return true;
}

/* The filters can be checked only once the dimensions are known. */
static bool check_filters(const void *context, const struct schema *schema, struct error *err) {
    const struct config *config = context;
    for (size_t i = 0; i < config->filters.count; i++) {
        const struct named_filter *named = &config->filters.items[i];
        struct filters filters = {0};
        bool ok = filters_parse(&filters, schema, text_of(named->query_string), err);
        filters_free(&filters);
        if (!ok) return error_wrap(err, "config: filters: %s", named->name);
    }
    return true;
}

bool config_load(struct config *config, const char *path, struct error *err) {
    *config = (struct config){
        .schema = {.schema = schema_default(), .check = check_filters, .context = config},
        .limits = {.buckets = 1500, .rows = 1000000, .milliseconds = 30000},
        .body_bytes = 64 << 20};
    if (!path) return true;
    struct fs *fs = fs_system();
    struct text text;
    if (!fs_map(fs, path, &text, err)) {
        err->code = ERR_INVALID;
        return error_wrap(err, "config");
    }
    bool ok = read_document(config, text, err) || error_wrap(err, "config %s", path);
    fs->unmap(fs, text);
    return ok;
}

void config_free(struct config *config) {
    free(config->filters.items);
    json_decref(config->document);
}
