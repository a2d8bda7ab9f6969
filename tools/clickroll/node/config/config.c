#include "tools/clickroll/node/config/config.h"

#include "http/api/request/filter_parse.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/node/config/setting.h"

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
                                              {"dedup_bytes", setting_dedup_bytes},
                                              {0}};
    return settings_read(config, value, settings, err);
}

static bool read_tolerance(struct config *config, json_t *value, struct error *err) {
    config->has_run_tolerance = !json_is_null(value);
    config->run_tolerance = json_number_value(value);
    return json_is_null(value) ||
           (json_is_number(value) && config->run_tolerance >= 0 && config->run_tolerance <= 1) ||
           must_be("a fraction from 0 to 1, such as 0.05, or null for none", err);
}

static bool read_runs(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"tolerance", read_tolerance}, {0}};
    return settings_read(config, value, settings, err);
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

static bool read_archive_age(struct config *config, json_t *value, struct error *err) {
    const bool ok = read_age(value, &config->clicks.pipeline.retention_seconds, err);
    config->retention.expires_elsewhere = config->clicks.pipeline.retention_seconds;
    return ok;
}

static bool read_zones(struct config *config, json_t *list, struct error *err) {
    static const char shape[] = "a list of time zones, such as [\"Asia/Kolkata\"]";
    if (!json_is_array(list)) return must_be(shape, err);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const struct text name = json_text(json_array_get(list, i));
        const struct zone *zone;
        if (!name.size) return must_be(shape, err);
        if (!zone_find(name, &zone, err) || !list_push(&config->kept_zones, zone, err))
            return false;
    }
    config->retention.zones = config->kept_zones.items;
    config->retention.zone_count = config->kept_zones.count;
    return true;
}

static bool read_retention(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"minute", read_minute_age},
                                              {"hour", read_hour_age},
                                              {"day", read_day_age},
                                              {"final", read_final_age},
                                              {"zones", read_zones},
                                              {"archive", read_archive_age},
                                              {0}};
    if (!settings_read(config, value, settings, err)) return false;
    const int64_t *kept = config->retention.tier_seconds;
    for (enum tier tier = TIER_HOUR; tier < TIER_COUNT; tier++)
        if (kept[tier] && (!kept[tier - 1] || kept[tier - 1] > kept[tier]))
            return error_set(err, ERR_INVALID, "%s needs a limit no longer than that of %s",
                             tier_name(tier - 1), tier_name(tier));
    return true;
}

static bool read_backup_dir(struct config *config, json_t *value, struct error *err) {
    return read_path(config, value, &config->backup_directory, err);
}

static bool read_secret_file(struct config *config, json_t *value, struct error *err) {
    return read_path(config, value, &config->access.secret_file, err);
}

static bool read_auth(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"secret_file", read_secret_file}, {0}};
    return settings_read(config, value, settings, err) &&
           (config->access.secret_file || error_set(err, ERR_INVALID, "it needs a secret_file"));
}

static bool is_origin(struct text text) {
    return (text_skip(&text, "https://") || text_skip(&text, "http://")) && text.size &&
           strcspn(text.data, "/*?# ") == text.size;
}

static bool read_origins(struct config *config, json_t *list, struct error *err) {
    static const char shape[] = "a list of origins such as \"https://ads.example\", with no path";
    if (!json_is_array(list)) return must_be(shape, err);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const struct text origin = json_text(json_array_get(list, i));
        if (!origin.size || !(is_origin(origin) || text_is(origin, "*")))
            return must_be(shape, err);
        if (!list_push(&config->access.origins, origin, err)) return false;
    }
    return true;
}

static bool read_cors(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"origins", read_origins}, {0}};
    return settings_read(config, value, settings, err);
}

static bool keep_input_settings(struct config *config, struct error *err) {
    json_t *kept = json_object();
    for (const char *const *key =
             (const char *[]){"fields", "input_tz", "date_order", "ignore", NULL};
         *key; key++)
        json_object_set(kept, *key, json_object_get(config->document, *key));
    config->input_settings = json_dumps(kept, JSON_COMPACT);
    json_decref(kept);
    return config->input_settings || error_nomem(err);
}

bool config_adopt(struct config *config, json_t *document, struct error *err) {
    static const struct setting settings[] = {{"dimensions", setting_dimensions},
                                              {"measures", setting_measures},
                                              {"filters", read_filters},
                                              {"ratios", setting_ratios},
                                              {"budgets", setting_budgets},
                                              {"fields", setting_fields},
                                              {"input_tz", setting_input_tz},
                                              {"date_order", setting_date_order},
                                              {"strict", setting_strict},
                                              {"ignore", setting_ignore},
                                              {"watermarks", setting_watermarks},
                                              {"retention", read_retention},
                                              {"runs", read_runs},
                                              {"rules", setting_rules},
                                              {"events", setting_events},
                                              {"clicks", setting_clicks},
                                              {"kafka", setting_kafka},
                                              {"auth", read_auth},
                                              {"cors", read_cors},
                                              {"backup_dir", read_backup_dir},
                                              {"limits", read_limits},
                                              {0}};
    config->document = json_incref(document);
    if (!settings_read(config, config->document, settings, err)) return false;
    for (size_t i = 0; i < config->access.origins.count; i++)
        if (text_is(config->access.origins.items[i], "*") && !config->access.secret_file)
            return error_set(err, ERR_INVALID,
                             "cors: \"*\" needs auth, or any web page could change the counts");
    return settings_check_names(&config->schema.schema, err) && keep_input_settings(config, err);
}

static bool take_key(struct config *config, const char *key, setting_reader *read,
                     struct error *err) {
    json_t *value = json_object_get(config->from_node, key);
    return !json_is_object(value) || json_object_get(config->document, key) ||
           read(config, value, err) || error_wrap(err, "%s", key);
}

bool config_take_counting(struct config *config, json_t *reply, struct error *err) {
    config->from_node = json_incref(reply);
    return take_key(config, "rules", setting_rules, err) &&
           take_key(config, "events", setting_events, err);
}

bool config_click_format(const struct config *config, struct click_format *format,
                         struct error *err) {
    return click_format_init(format, &config->rules, config->clicks.events.items,
                             config->clicks.events.count, err);
}

static bool read_document(struct config *config, struct text text, struct error *err) {
    json_error_t failure;
    text_skip(&text, UTF8_BOM);
    json_t *document = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &failure);
    if (!document) {
        char *quotation = strstr(failure.text, " near "); /* which may be of a password */
        if (quotation) *quotation = '\0';
        return error_set(err, ERR_INVALID, "line %d, column %d: %s", failure.line, failure.column,
                         failure.text);
    }
    const bool ok = config_adopt(config, document, err);
    json_decref(document);
    return ok;
}

/* These can be checked only once the dimensions and measures are known. */
static bool check_against(const void *context, const struct schema *schema, struct error *err) {
    const struct config *config = context;
    const struct input_rules totals = {.schema = schema},
                             clicks = {.schema = schema, .kind = READS_CLICKS};
    for (size_t i = 0; i < config->renamings.count; i++)
        if (input_field_named(&totals, config->renamings.items[i].field) == INPUT_UNKNOWN &&
            input_field_named(&clicks, config->renamings.items[i].field) == INPUT_UNKNOWN)
            return error_set(err, ERR_INVALID,
                             "config: fields: \"%.*s\" is not a field; the key is the field, and "
                             "the value is its name in the rows",
                             TEXT_SHOWN(config->renamings.items[i].field));
    for (size_t i = 0; i < config->filters.count; i++) {
        const struct named_filter *named = &config->filters.items[i];
        struct filters filters = {0};
        bool ok = filters_parse(&filters, schema, text_of(named->query_string), err);
        filters_free(&filters);
        if (!ok) return error_wrap(err, "config: filters: %s", named->name);
    }
    return (settings_resolve_reports(config, schema, &(struct report_settings){0}, err) &&
            settings_check_clicks(config, schema, err)) ||
           error_wrap(err, "config");
}

bool config_load(struct config *config, const char *path, struct error *err) {
    *config = (struct config){
        .schema = {.schema = schema_default(), .check = check_against, .context = config},
        .limits = {.buckets = 1500, .rows = 1000000, .milliseconds = 30000},
        .body_bytes = 64 << 20,
        .rules.times.zone = zone_utc(),
        .group = "clickroll",
        .clicks = {.pipeline = {.dedup_seconds = DAY_SECONDS,
                                .shorten_seconds = 30 * (int64_t)DAY_SECONDS,
                                .dedup_bytes = UINT64_C(2) << 30},
                   .counts = true}};
    if (!path) return true;
    config->folder = path_parent(path);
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
    free(config->kept_zones.items);
    free(config->renamings.items);
    free(config->rules.ignored.items);
    free(config->kafka.properties.items);
    free(config->clicks.kafka.properties.items);
    free(config->clicks.events.items);
    free(config->clicks.event_settings);
    networks_free(&config->clicks.proxies);
    json_decref(config->from_node);
    free(config->access.origins.items);
    free(config->input_settings);
    arena_free(&config->paths);
    json_decref(config->document);
}
