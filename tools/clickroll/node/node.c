#include "tools/clickroll/node/node.h"

#include "storage/base/checksum.h"
#include "storage/durable/versions.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The socket comes first, so that a start that fails there leaves no new directory behind. */
static bool open_server(struct node *node, const struct node_options *options, struct error *err) {
    struct server_options server = {.body_bytes = node->config.body_bytes};
    if (!address_parse(options->address ? options->address : DEFAULT_ADDRESS, &server.address, err))
        return error_wrap(err, "--listen");
    access_init(&node->access, node->config.access);
    node->access.options.only_loopback_hosts =
        !options->without_auth && !node->config.access.secret_file;
    if (node->access.options.only_loopback_hosts && !address_is_loopback(&server.address))
        return error_set(err, ERR_INVALID,
                         "%s is beyond loopback, where anyone could read and change the counts; "
                         "configure auth, or pass --no-auth if something else guards the network",
                         options->address);
    return access_load(&node->access, err) &&
           node_clicks_load_secrets(&node->clicks, &node->config, err) &&
           server_open(&server, &node->server, err);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat one, other;
    return !stat(a, &one) && !stat(b, &other) && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static bool check_backups_apart(const char *backups, const char *directory, struct error *err) {
    return !backups ||
           !(is_same_file(backups, directory) ||
             is_same_file(backups, path_format("%s/segments", directory).text)) ||
           error_set(err, ERR_INVALID, "backup_dir %s holds the store's own files; name another",
                     backups);
}

static bool open_store(struct node *node, const char *directory, struct error *err) {
    const struct store_options options = {.fs = fs_system(),
                                          .directory = directory,
                                          .schema = node->config.schema,
                                          .retention = node->config.retention,
                                          .goes_by_watermarks = node->config.rules.watermarks,
                                          .pool = node->pool};
    if (!store_open(&options, &node->store, err)) return false;
    node->config.rules.schema = store_schema(node->store);
    return check_backups_apart(node->config.backup_directory, directory, err);
}

static bool open_without_store(struct node *node, const char *directory, struct error *err) {
    struct config *config = &node->config;
    config->rules.schema = &config->schema.schema;
    if (!config->clicks.topic_count)
        return error_set(
            err, ERR_INVALID,
            "a collector alone needs clicks.kafka in its config; on one machine, clickroll serve collects clicks itself");
    node->holds_lock = lock_data_directory(fs_system(), directory, &node->lock, err);
    return node->holds_lock;
}

/* Each node reads the whole topic, so each has a consumer group of its own. */
static void name_group(struct node *node, const char *directory) {
    char host[64] = "", here[PATH_MAX] = "";
    gethostname(host, sizeof host - 1);
    if (directory[0] != '/' && !getcwd(here, sizeof here)) here[0] = '\0';
    snprintf(node->config.group, sizeof node->config.group, "clickroll-%s-%08x", host,
             (uint32_t)checksum(text_of(directory), checksum(text_of(here), 0)));
}

static bool settle_kafka(struct node *node, const struct node_options *options, struct error *err) {
    struct kafka_config *kafka = &node->config.kafka;
    if (options->brokers) kafka->settings.brokers = options->brokers;
    if (options->topic) kafka->settings.topic = options->topic;
    kafka->is_given |= options->brokers || options->topic;
    name_group(node, options->directory);
    kafka->settings.group = node->config.group;
    return !kafka->is_given || kafka_settings_check(&kafka->settings, err) ||
           error_wrap(err, "kafka");
}

static bool open_feed(struct node *node, struct error *err) {
    const struct config *config = &node->config;
    if (!node->store || !config->kafka.is_given) return true;
    const struct feed_options options = {
        .store = node->store, .settings = &config->kafka.settings, .rules = &config->rules};
    if (!feed_open(&options, &node->feed, err)) return false;
    feed_start(node->feed, node->pool);
    return true;
}

static bool open_api(struct node *node, struct error *err) {
    const struct config *config = &node->config;
    struct report_settings reports;
    if (!settings_resolve_reports(config, config->rules.schema, &reports, err)) return false;
    const struct service_options service = {
        .store = node->store,
        .pool = node->pool,
        .feed = node->feed,
        .rules = &config->rules,
        .vocabulary = {.figures = reports.figures,
                       .filters = config->filters.items,
                       .filter_count = config->filters.count},
        .budget_measure = reports.budget_measure,
        .limits = config->limits,
        .body_bytes = config->body_bytes,
        .backup_directory = config->backup_directory,
        .fraud_rules = &config->clicks.pipeline.rules,
        .event_settings = config->clicks.event_settings ? config->clicks.event_settings : "null",
        .clicks = node->clicks.parts,
        .link_secret_file = config->clicks.secret_file,
        .link_keys = &node->clicks.link_keys,
        .proxies = &config->clicks.proxies,
        .finalize_after_seconds = config->clicks.finalize_after_seconds,
        .access = &node->access,
        .server = node->server,
        .input_settings = config->input_settings ? config->input_settings : "{}",
        .run_tolerance = config->has_run_tolerance ? &config->run_tolerance : NULL};
    return service_start(&service, &node->service, err);
}

/* By default each large buffer is mapped afresh, at a page fault for every 30 rows, and each of
 * many threads keeps a heap of its own (bench: ingest). */
static void tune_allocator(void) {
#ifdef M_ARENA_MAX
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    mallopt(M_TOP_PAD, 64 << 20);
    mallopt(M_ARENA_MAX, (int)core_count());
#endif
}

bool node_open(struct node *node, const struct node_options *options, struct error *err) {
    tune_allocator();
    return (kernels_choose(getenv("CLICKROLL_ISA"), err) || error_wrap(err, "CLICKROLL_ISA")) &&
           config_load(&node->config, options->config_path, err) &&
           settle_kafka(node, options, err) && open_server(node, options, err) &&
           pool_start(core_count(), &node->pool, err) &&
           (options->only_collects ? open_without_store : open_store)(node, options->directory,
                                                                      err) &&
           node_clicks_open(&node->clicks, &node->config, options->directory, node->store,
                            node->pool, err) &&
           open_feed(node, err) && open_api(node, err);
}

void node_run(struct node *node) {
    server_run(node->server, node->pool, service_handlers(node->service));
}

void node_close(struct node *node) {
    /* First the background tasks, which would keep the pool busy for ever. */
    if (node->store) store_stop(node->store);
    service_stop(node->service);
    node_clicks_stop(&node->clicks);
    feed_stop(node->feed);
    /* Then the workers, since one may still be handing a reply to the server. */
    pool_stop(node->pool);
    service_free(node->service);
    server_close(node->server);
    node_clicks_close(&node->clicks);
    store_close(node->store);
    if (node->holds_lock) close(node->lock);
    access_free(&node->access);
    config_free(&node->config);
}
