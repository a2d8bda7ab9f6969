/* The config's `clicks`, `events` and `rules`. */
#include "tools/clickroll/node/config/setting.h"

static bool read_secret_file(struct config *config, json_t *value, struct error *err) {
    return read_path(config, value, &config->clicks.secret_file, err);
}

static bool read_proxies(struct config *config, json_t *list, struct error *err) {
    if (!json_is_array(list))
        return must_be("a list of addresses or ranges, such as [\"10.0.0.0/8\"]", err);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!networks_add(&config->clicks.proxies, json_text(json_array_get(list, i)), err))
            return false;
    return networks_finish(&config->clicks.proxies, err);
}

static bool read_dedup(struct config *config, json_t *value, struct error *err) {
    return duration_parse(json_text(value), &config->clicks.pipeline.dedup_seconds) ||
           must_be("an age such as \"90m\" or \"24h\"", err);
}

static bool read_archive(struct config *config, json_t *value, struct error *err) {
    return read_path(config, value, &config->clicks.pipeline.archive, err);
}

static bool read_shortening(struct config *config, json_t *value, struct error *err) {
    config->clicks.pipeline.shorten_seconds = 0;
    return read_age(value, &config->clicks.pipeline.shorten_seconds, err);
}

static bool read_finalizing(struct config *config, json_t *value, struct error *err) {
    return read_age(value, &config->clicks.finalize_after_seconds, err);
}

static bool read_counting(struct config *config, json_t *value, struct error *err) {
    return read_switch(value, &config->clicks.counts, err);
}

bool setting_clicks(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"secret_file", read_secret_file},
                                              {"proxies", read_proxies},
                                              {"dedup", read_dedup},
                                              {"archive", read_archive},
                                              {"shorten_ips_after", read_shortening},
                                              {"finalize_after", read_finalizing},
                                              {"kafka", setting_click_kafka},
                                              {"count", read_counting},
                                              {0}};
    if (!settings_read(config, value, settings, err)) return false;
    if (config->clicks.counts) return true;
    if (!config->clicks.topic_count)
        return error_set(err, ERR_INVALID,
                         "\"count\":false needs kafka, or nothing would count the clicks");
    return !config->clicks.finalize_after_seconds ||
           error_set(
               err, ERR_INVALID,
               "finalize_after needs the server to count; with \"count\":false, run clickroll recount each night");
}

bool setting_dedup_bytes(struct config *config, json_t *value, struct error *err) {
    enum { FEWEST_BYTES = 1024 };
    uint64_t *bytes = &config->clicks.pipeline.dedup_bytes;
    return (read_count(value, UINT64_C(1) << 40, bytes, err) && *bytes >= FEWEST_BYTES) ||
           must_be("a whole number of bytes, from 1024 to 2^40", err);
}

static bool read_event(const char *name, json_t *targets, struct event_setting *event,
                       struct error *err) {
    *event = (struct event_setting){.name = text_of(name)};
    if (text_fault(event->name, true) || means_unknown(event->name) ||
        text_trim(event->name).size != event->name.size)
        return error_set(
            err, ERR_INVALID,
            "\"%.*s\" can't be an event: that is 1 to 128 bytes with no spaces around them, and not null",
            TEXT_SHOWN(event->name));
    bool is_list = json_is_array(targets) && json_array_size(targets) <= MOST_MEASURES;
    for (size_t i = 0; is_list && i < json_array_size(targets); i++) {
        event->targets[event->target_count++] = json_text(json_array_get(targets, i));
        is_list = event->targets[i].size;
    }
    return is_list ||
           error_set(err, ERR_INVALID,
                     "%s must be a list of click or measures, such as [\"click\"]", name);
}

bool setting_events(struct config *config, json_t *object, struct error *err) {
    if (!json_object_size(object) || json_object_size(object) > MOST_EVENT_KINDS)
        return must_be(
            "an object with 1 to 64 kinds, such as {\"click\": [\"click\"], \"view\": [\"impressions\"]}",
            err);
    const char *name;
    json_t *targets;
    json_object_foreach(object, name, targets) {
        struct event_setting event;
        if (!read_event(name, targets, &event, err) ||
            !list_push(&config->clicks.events, event, err))
            return false;
    }
    config->clicks.event_settings = json_dumps(object, JSON_COMPACT);
    return config->clicks.event_settings || error_nomem(err);
}

static struct rule_settings *rules_of(struct config *config) {
    return &config->clicks.pipeline.rules;
}

static bool read_version(struct config *config, json_t *value, struct error *err) {
    return read_string(value, &rules_of(config)->version, err) &&
           (!text_fault(json_text(value), true) || must_be("up to 128 bytes on one line", err));
}

static bool read_min_delay(struct config *config, json_t *value, struct error *err) {
    return read_count(value, 1000 * (uint64_t)DAY_SECONDS, &rules_of(config)->min_delay_ms, err);
}

static bool read_per_minute(struct config *config, json_t *value, struct error *err) {
    return read_count(value, 1000000, &rules_of(config)->per_minute, err);
}

static bool read_agents(struct config *config, json_t *value, struct error *err) {
    return read_absolute_path(config, value, &rules_of(config)->agents, err);
}

static bool read_networks(struct config *config, json_t *value, struct error *err) {
    return read_absolute_path(config, value, &rules_of(config)->networks, err);
}

static bool read_verdicts(struct config *config, json_t *value, struct error *err) {
    return json_is_null(value) ||
           read_absolute_path(config, value, &rules_of(config)->verdicts, err);
}

static bool read_dimension(struct config *config, json_t *value, struct error *err) {
    return read_string(value, &rules_of(config)->dimension, err);
}

bool setting_rules(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {
        {"version", read_version},       {"min_delay_ms", read_min_delay},
        {"agents", read_agents},         {"networks", read_networks},
        {"per_minute", read_per_minute}, {"verdicts", read_verdicts},
        {"dimension", read_dimension},   {0}};
    return settings_read(config, value, settings, err);
}

bool settings_check_clicks(const struct config *config, const struct schema *schema,
                           struct error *err) {
    struct events events;
    return events_init(&events, config->clicks.events.items, config->clicks.events.count, schema,
                       err) &&
           rules_find_dimension(&config->clicks.pipeline.rules, schema, &(int){0}, err);
}
