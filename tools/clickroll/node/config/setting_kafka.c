/* The config's `kafka`, for totals, and `clicks.kafka`. */
#include "tools/clickroll/node/config/setting.h"

static bool read_brokers(struct config *config, json_t *value, struct error *err) {
    return read_string(value, &config->kafka_in_hand->settings.brokers, err);
}

static bool read_topic(struct config *config, json_t *value, struct error *err) {
    return read_string(value, &config->kafka_in_hand->settings.topic, err);
}

/* A number or a switch is turned into text, in the document. */
static bool read_properties(struct config *config, json_t *object, struct error *err) {
    static const char shape[] = "an object such as {\"security.protocol\": \"ssl\"}";
    if (!json_is_object(object)) return must_be(shape, err);
    for (void *member = json_object_iter(object); member;
         member = json_object_iter_next(object, member)) {
        json_t *value = json_object_iter_value(member);
        if (json_is_integer(value))
            json_object_iter_set_new(object, member,
                                     json_sprintf("%lld", json_integer_value(value)));
        else if (json_is_boolean(value))
            json_object_iter_set_new(object, member,
                                     json_string(json_is_true(value) ? "true" : "false"));
        const struct kafka_property property = {json_object_iter_key(member),
                                                json_string_value(json_object_iter_value(member))};
        if (!property.value)
            return error_set(err, ERR_INVALID, "%s must be text, a whole number, true or false",
                             property.name);
        if (!list_push(&config->kafka_in_hand->properties, property, err)) return false;
    }
    config->kafka_in_hand->settings.properties = config->kafka_in_hand->properties.items;
    config->kafka_in_hand->settings.property_count = config->kafka_in_hand->properties.count;
    return true;
}

bool setting_kafka(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {
        {"brokers", read_brokers}, {"topic", read_topic}, {"properties", read_properties}, {0}};
    config->kafka_in_hand = &config->kafka;
    config->kafka.is_given = true;
    return settings_read(config, value, settings, err);
}

static bool add_click_topic(struct click_config *clicks, json_t *value, struct error *err) {
    const char *topic = json_string_value(value);
    if (!topic || clicks->topic_count == MOST_CLICK_TOPICS)
        return must_be("a topic, or a list of 1 to 16", err);
    for (size_t i = 0; i < clicks->topic_count; i++)
        if (strcmp(clicks->topics[i].topic, topic) == 0)
            return error_set(err, ERR_INVALID, "%s is listed twice", topic);
    clicks->topics[clicks->topic_count++].topic = topic;
    return true;
}

static bool read_click_topics(struct config *config, json_t *value, struct error *err) {
    if (!json_array_size(value)) return add_click_topic(&config->clicks, value, err);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!add_click_topic(&config->clicks, json_array_get(value, i), err)) return false;
    return true;
}

static bool check_acks(const struct kafka_settings *settings, struct error *err) {
    for (size_t i = 0; i < settings->property_count; i++) {
        const struct kafka_property *property = &settings->properties[i];
        const bool is_acks = strcmp(property->name, "acks") == 0 ||
                             strcmp(property->name, "request.required.acks") == 0;
        if (is_acks && strcmp(property->value, "all") != 0 && strcmp(property->value, "-1") != 0)
            return error_set(err, ERR_INVALID, "acks must stay all, or clicks could be lost");
    }
    return true;
}

bool setting_click_kafka(struct config *config, json_t *value, struct error *err) {
    static const struct setting settings[] = {{"brokers", read_brokers},
                                              {"topic", read_click_topics},
                                              {"properties", read_properties},
                                              {0}};
    struct click_config *clicks = &config->clicks;
    config->kafka_in_hand = &clicks->kafka;
    if (!settings_read(config, value, settings, err) || !check_acks(&clicks->kafka.settings, err))
        return false;
    for (size_t i = 0; i < max_u64(clicks->topic_count, 1); i++) {
        const char *topic = clicks->topics[i].topic;
        clicks->topics[i] = clicks->kafka.settings;
        clicks->topics[i].topic = topic;
        clicks->topics[i].group = config->group;
        if (!kafka_settings_check(&clicks->topics[i], err)) return false;
    }
    return true;
}
