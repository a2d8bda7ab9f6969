#include "ingest/kafka/connection.h"

#include "storage/base/log.h"
#include "storage/base/memory.h"
#include "storage/base/numbers.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_VERSION_FOR_SCRAM = 0x02060100 };

static const struct kafka_property defaults[] = {
    {"client.id", "clickroll"},           {"log_level", "4"},
    {"socket.nagle.disable", "true"},     {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "2000"}, {"topic.metadata.refresh.interval.ms", "30000"},
};

/* A click is sent until it arrives, and goes to the partition that Java's producer would choose. */
static const struct kafka_property producer_defaults[] = {{"linger.ms", "1"},
                                                          {"compression.type", "lz4"},
                                                          {"message.timeout.ms", "0"},
                                                          {"partitioner", "murmur2_random"}};

static const struct kafka_property producer_required = {"acks", "all"};

static const struct kafka_property consumer_defaults[] = {
    {"fetch.wait.max.ms", "100"},
    /* These bound the memory. A full queue stalls fetching for a second, so it must last that long
     * (bench: kafka). */
    {"queued.min.messages", "500000"},
    {"queued.max.messages.kbytes", "98304"},
};

static const struct kafka_property required[] = {
    {"isolation.level", "read_committed"}, {"auto.offset.reset", "error"},
    {"enable.auto.commit", "false"},       {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},      {"check.crcs", "true"},
    {"allow.auto.create.topics", "false"},
};

static const struct kafka_property for_probe[] = {
    {"isolation.level", "read_uncommitted"},
    {"queued.min.messages", "50000"},
    {"queued.max.messages.kbytes", "8192"},
    {"max.partition.fetch.bytes", "16384"},
};

static bool is_secret(const char *name) {
    static const char *const marks[] = {"password", "secret", "key.pem", "jaas", "bearer.config"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(name, marks[i])) return true;
    return false;
}

/* `message` may end in the middle of a secret, so a start that is long enough counts too. */
static void hide_secrets(const struct kafka_settings *settings, char *message) {
    for (size_t i = 0; i < settings->property_count; i++) {
        const char *secret = settings->properties[i].value;
        const size_t telling = min_u64(strlen(secret), 8);
        if (!telling || !is_secret(settings->properties[i].name)) continue;
        for (char *at = message; (at = memmem(at, strlen(at), secret, telling));)
            for (const char *same = secret; *same && *at == *same; same++) *at++ = '*';
    }
}

/* What librdkafka's callbacks have. It lives as long as the handle, which may outlive the rest. */
struct listener {
    pthread_mutex_t lock;
    const struct kafka_settings *settings; /* NULL once nobody listens */
    char complaint[256];
};

static void on_log(const rd_kafka_t *kafka, int level, const char *facility, const char *text) {
    struct listener *listener = rd_kafka_opaque(kafka);
    char message[768];
    snprintf(message, sizeof message, "%s: %s", facility, text);
    pthread_mutex_lock(&listener->lock);
    if (listener->settings) {
        hide_secrets(listener->settings, message);
        log_event(level <= 4 ? LOG_WARNING : LOG_INFO, "librdkafka: %s", message);
    }
    pthread_mutex_unlock(&listener->lock);
}

/* Called by the thread that polls. "All brokers are down" would hide the cause. */
static void on_error(rd_kafka_t *kafka, int code, const char *reason, void *context) {
    (void)kafka;
    struct listener *listener = context;
    if (!listener->settings || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
    snprintf(listener->complaint, sizeof listener->complaint, "%s", reason);
    hide_secrets(listener->settings, listener->complaint);
}

/* Called by the thread that polls. Without it, librdkafka would log every commit that fails. */
static void on_commit(rd_kafka_t *kafka, rd_kafka_resp_err_t code,
                      rd_kafka_topic_partition_list_t *offsets, void *context) {
    (void)offsets;
    on_error(kafka, code, code ? rd_kafka_err2str(code) : "", context);
}

static bool refuse(const struct kafka_settings *settings, char *why, struct error *err) {
    hide_secrets(settings, why);
    return error_set(err, ERR_INVALID, "librdkafka: %s", why);
}

static bool set_all(rd_kafka_conf_t *conf, const struct kafka_settings *settings,
                    const struct kafka_property *properties, size_t count, struct error *err) {
    char why[400];
    for (size_t i = 0; i < count; i++)
        if (rd_kafka_conf_set(conf, properties[i].name, properties[i].value, why, sizeof why) !=
            RD_KAFKA_CONF_OK)
            return refuse(settings, why, err);
    return true;
}

static const char *property(const struct kafka_settings *settings, const char *name) {
    for (size_t i = 0; i < settings->property_count; i++)
        if (strcmp(settings->properties[i].name, name) == 0) return settings->properties[i].value;
    return NULL;
}

/* librdkafka looks at the queue's limits only before a fetch, and then unpacks the whole reply,
 * which may grow many times over. So the limits hold only if replies are small, and the least that
 * it lets us ask for is message.max.bytes. A batch of records that is larger still arrives. */
static const char *default_fetch_bytes(const struct kafka_settings *settings) {
    const char *message_bytes = property(settings, "message.max.bytes");
    return message_bytes ? message_bytes : "1000000";
}

static bool configure_producer(rd_kafka_conf_t *conf, const struct kafka_settings *settings,
                               struct error *err) {
    const struct kafka_property brokers = {"bootstrap.servers", settings->brokers};
    return set_all(conf, settings, defaults, COUNT_OF(defaults), err) &&
           set_all(conf, settings, producer_defaults, COUNT_OF(producer_defaults), err) &&
           set_all(conf, settings, settings->properties, settings->property_count, err) &&
           set_all(conf, settings, &brokers, 1, err) &&
           set_all(conf, settings, &producer_required, 1, err);
}

static bool configure(rd_kafka_conf_t *conf, const struct kafka_settings *settings,
                      enum connection_role role, struct error *err) {
    if (role == FOR_PRODUCER) return configure_producer(conf, settings, err);
    const struct kafka_property fetch = {"fetch.max.bytes", default_fetch_bytes(settings)};
    const struct kafka_property own[] = {{"bootstrap.servers", settings->brokers},
                                         {"group.id", kafka_settings_group(settings)}};
    return set_all(conf, settings, defaults, COUNT_OF(defaults), err) &&
           set_all(conf, settings, consumer_defaults, COUNT_OF(consumer_defaults), err) &&
           set_all(conf, settings, &fetch, 1, err) &&
           set_all(conf, settings, settings->properties, settings->property_count, err) &&
           set_all(conf, settings, own, COUNT_OF(own), err) &&
           set_all(conf, settings, required, COUNT_OF(required), err) &&
           set_all(conf, settings, for_probe, role == FOR_PROBE ? COUNT_OF(for_probe) : 0, err);
}

static const char *mechanism_of(const struct kafka_settings *settings) {
    const char *mechanism = property(settings, "sasl.mechanism");
    return mechanism ? mechanism : property(settings, "sasl.mechanisms");
}

static bool is_topic_name(const char *name) {
    const size_t size =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return size > 0 && size <= 249 && !name[size];
}

bool kafka_settings_check(const struct kafka_settings *settings, struct error *err) {
    if (!settings->brokers || !*settings->brokers || !settings->topic)
        return error_set(err, ERR_INVALID, "it needs both brokers and a topic");
    if (strchr(settings->brokers, '@'))
        return error_set(err, ERR_INVALID,
                         "brokers takes no user or password; put those under properties");
    const char *protocol = property(settings, "security.protocol");
    if (protocol && strcasestr(protocol, "sasl") && !mechanism_of(settings))
        return error_set(err, ERR_INVALID,
                         "set sasl.mechanism too: PLAIN, SCRAM-SHA-512 or GSSAPI, say");
    if (!is_topic_name(settings->topic))
        return error_set(err, ERR_INVALID, "the topic \"%.100s\" is not 1 to 249 of A-Za-z0-9._-",
                         settings->topic);
    if (property(settings, "bootstrap.servers") || property(settings, "metadata.broker.list"))
        return error_set(err, ERR_INVALID, "name the brokers under brokers, not under properties");
    for (size_t i = 0; i < COUNT_OF(required); i++) {
        const char *value = property(settings, required[i].name);
        if (value && strcmp(value, required[i].value) != 0)
            return error_set(err, ERR_INVALID, "%s must stay %s, or counts could be lost or wrong",
                             required[i].name, required[i].value);
    }
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    const bool ok = configure(conf, settings, FOR_INTAKE, err);
    rd_kafka_conf_destroy(conf);
    return ok;
}

void kafka_settings_warn(const struct kafka_settings *settings) {
    const char *mechanism = mechanism_of(settings);
    if (mechanism && strcasestr(mechanism, "SCRAM") && rd_kafka_version() < FIRST_VERSION_FOR_SCRAM)
        log_event(LOG_WARNING,
                  "librdkafka %s is too old for SCRAM with Kafka 4, which will say \"invalid "
                  "credentials\"; link 2.6.1 or later, or use PLAIN over TLS",
                  rd_kafka_version_str());
}

const char *kafka_settings_group(const struct kafka_settings *settings) {
    const char *named = property(settings, "group.id");
    return named ? named : settings->group;
}

static bool open_client(struct connection *connection, const struct kafka_settings *settings,
                        enum connection_role role, delivery_report *on_delivery,
                        struct error *err) {
    *connection = (struct connection){.settings = settings};
    struct listener *listener = allocate(1, sizeof *listener, err);
    if (!listener) return false;
    pthread_mutex_init(&listener->lock, NULL);
    listener->settings = settings;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, listener);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if (role == FOR_PRODUCER)
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    else
        rd_kafka_conf_set_offset_commit_cb(conf, on_commit);
    char why[400];
    if (configure(conf, settings, role, err)) {
        connection->kafka = rd_kafka_new(
            role == FOR_PRODUCER ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf, why, sizeof why);
        if (!connection->kafka) refuse(settings, why, err);
    }
    if (!connection->kafka) {
        rd_kafka_conf_destroy(conf);
        free(listener);
        return false;
    }
    if (role != FOR_PRODUCER) rd_kafka_poll_set_consumer(connection->kafka);
    return true;
}

bool connection_open(struct connection *connection, const struct kafka_settings *settings,
                     enum connection_role role, struct error *err) {
    return open_client(connection, settings, role, NULL, err);
}

bool connection_open_producer(struct connection *connection, const struct kafka_settings *settings,
                              delivery_report *on_delivery, struct error *err) {
    return open_client(connection, settings, FOR_PRODUCER, on_delivery, err);
}

/* It is in no group, so there is nobody to take leave of. */
static void *destroy(void *kafka) {
    struct listener *listener = rd_kafka_opaque(kafka);
    if (rd_kafka_type(kafka) == RD_KAFKA_CONSUMER) rd_kafka_assign(kafka, NULL);
    rd_kafka_destroy_flags(kafka, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    free(listener);
    return NULL;
}

/* librdkafka may take a minute over this if the broker has been down, and for ever if the topic has
 * been deleted. So it gets a thread of its own. */
void connection_close(struct connection *connection) {
    if (!connection->kafka) return;
    struct listener *listener = rd_kafka_opaque(connection->kafka);
    pthread_mutex_lock(&listener->lock);
    listener->settings = NULL;
    pthread_mutex_unlock(&listener->lock);
    pthread_t thread;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_create(&thread, NULL, destroy, connection->kafka) != 0)
        destroy(connection->kafka);
    else if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
    connection->kafka = NULL;
}

rd_kafka_message_t *connection_poll(struct connection *connection, int timeout_ms) {
    rd_kafka_message_t *message;
    while ((message = rd_kafka_consumer_poll(connection->kafka, timeout_ms)) && !message->rkt) {
        on_error(connection->kafka, message->err, rd_kafka_message_errstr(message),
                 rd_kafka_opaque(connection->kafka));
        rd_kafka_message_destroy(message);
        timeout_ms = 0;
    }
    return message;
}

void connection_drain(struct connection *connection) {
    for (rd_kafka_message_t *message; (message = connection_poll(connection, 0));)
        rd_kafka_message_destroy(message);
}

char *connection_complaint(struct connection *connection) {
    return ((struct listener *)rd_kafka_opaque(connection->kafka))->complaint;
}

/* After some of these librdkafka would go on with the next batch of records. */
enum stop_cause stop_cause_of(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE: return STOP_OUT_OF_RANGE;
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE: return STOP_UNREADABLE;
    default: return NOT_STOPPED;
    }
}

bool connection_check(struct connection *connection, rd_kafka_resp_err_t code, const char *action,
                      struct error *err) {
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           error_set(err, ERR_BUSY, "could not %s of topic %s at %s: %s", action,
                     connection->settings->topic, connection->settings->brokers,
                     rd_kafka_err2str(code));
}
