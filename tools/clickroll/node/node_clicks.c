#include "tools/clickroll/node/node_clicks.h"

#include "storage/base/log.h"

bool node_clicks_load_secrets(struct node_clicks *clicks, const struct config *config,
                              struct error *err) {
    clicks->link_keys = LINK_KEYS_EMPTY;
    if (!config->clicks.secret_file ||
        link_keys_load(&clicks->link_keys, config->clicks.secret_file, config->access.secret_file,
                       err))
        return true;
    err->code = ERR_INVALID;
    return false;
}

static void warn_of_stranded_spool(const char *directory) {
    const struct path spool = path_format("%s/" SPOOL_DIRECTORY, directory);
    struct log_files files = {0};
    bool has_clicks = false;
    log_files_list(fs_system(), spool.text, &files, &(struct error){0});
    for (size_t i = 0; i < files.count; i++)
        has_clicks |= files.items[i].bytes > JOURNAL_HEADER_BYTES;
    free(files.items);
    if (has_clicks)
        log_event(
            LOG_ERROR,
            "%s may have clicks that no topic has; they are sent when the config has clicks.kafka again",
            spool.text);
}

static bool open_pipeline(struct node_clicks *clicks, const struct click_config *config,
                          const char *directory, struct pool *pool, struct error *err) {
    const struct pipeline_options options = {.fs = fs_system(),
                                             .directory = directory,
                                             .collector = &clicks->collector,
                                             .settings = config->pipeline,
                                             .reads_topics = config->counts && config->topic_count,
                                             .pool = pool};
    return pipeline_open(&options, &clicks->parts.pipeline, err);
}

/* All are opened before any is started, so that each one's backlog is known from the first record
 * on. */
static bool open_topics(struct node_clicks *clicks, const struct click_config *config,
                        struct pool *pool, struct error *err) {
    struct click_parts *parts = &clicks->parts;
    clicks->sink =
        (struct click_sink){.pipeline = parts->pipeline, .collector = &clicks->collector};
    if (!click_sink_open(&clicks->sink, err)) return false;
    for (; config->counts && parts->topic_count < config->topic_count; parts->topic_count++) {
        const struct feed_options options = {.store = clicks->collector.store,
                                             .settings = &config->topics[parts->topic_count],
                                             .rules = &clicks->format.rules,
                                             .clicks = &clicks->sink};
        if (!feed_open(&options, &parts->topics[parts->topic_count], err))
            return error_wrap(err, "clicks");
    }
    for (size_t i = 0; i < parts->topic_count; i++) feed_start(parts->topics[i], pool);
    return true;
}

bool node_clicks_open(struct node_clicks *clicks, const struct config *config,
                      const char *directory, struct store *store, struct pool *pool,
                      struct error *err) {
    struct click_parts *parts = &clicks->parts;
    if (!config_click_format(config, &clicks->format, err)) return false;
    clicks->format.rules.time_is_optional = clicks->format.is_for_server = true;
    clicks->collector = (struct collector){.format = &clicks->format, .store = store};
    collector_init(&clicks->collector);
    parts->collector = &clicks->collector;
    if (store && (!open_pipeline(clicks, &config->clicks, directory, pool, err) ||
                  !open_topics(clicks, &config->clicks, pool, err)))
        return false;
    if (!config->clicks.topic_count)
        warn_of_stranded_spool(directory);
    else if (!producer_start(config->clicks.topics, directory, pool, &parts->producer, err))
        return false;
    parts->outlet =
        parts->producer ? producer_outlet(parts->producer) : pipeline_outlet(parts->pipeline);
    return true;
}

void node_clicks_stop(struct node_clicks *clicks) {
    struct click_parts *parts = &clicks->parts;
    producer_stop(parts->producer);
    for (size_t i = 0; i < parts->topic_count; i++) feed_stop(parts->topics[i]);
    pipeline_stop(parts->pipeline);
}

void node_clicks_close(struct node_clicks *clicks) {
    producer_close(clicks->parts.producer);
    click_sink_close(&clicks->sink);
    pipeline_close(clicks->parts.pipeline);
    link_keys_free(&clicks->link_keys);
}
