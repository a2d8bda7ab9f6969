#include "storage/base/log.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/node/node.h"

static enum exit_code collect(char **args) {
    struct node_options options = {.only_collects = true};
    const struct flag flags[] = {{"--data", &options.directory, NULL},
                                 {"--listen", &options.address, NULL},
                                 {"--config", &options.config_path, NULL},
                                 {"--no-auth", NULL, &options.without_auth},
                                 {0}};
    struct error err;
    if (!flags_take(args, flags, &err) || !flags_check_no_words(args, &err)) return fail(&err);
    if (!options.directory) options.directory = DEFAULT_DIRECTORY;

    struct node node = {0};
    const bool ok = node_open(&node, &options, &err);
    if (ok) {
        log_event(LOG_INFO, "clickroll " CLICKROLL_VERSION " collects clicks for topic %s on %s",
                  node.config.clicks.topics->topic, server_url(node.server).text);
        node_run(&node);
    }
    node_close(&node);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command collect_command = {
    .name = "collect",
    .summary = "take clicks in for a Kafka topic, with no store",
    .help =
        "Usage: clickroll collect --config FILE [--data DIR] [--listen HOST:PORT] [--no-auth]\n\n"
        "Answers /c/ and POST /v1/clicks, and writes each click to the config's clicks.kafka. What\n"
        "the topic doesn't take in time waits in a spool on disk. SIGHUP rereads the secret files.\n\n"
        "  --config FILE       the servers' config; see collectors.md in the manual\n"
        "  --data DIR          for the spool, made if need be (default " DEFAULT_DIRECTORY ")\n"
        "  --listen HOST:PORT  where to listen (default " DEFAULT_ADDRESS ")\n"
        "  --no-auth           without auth, allow any address: anyone there can post clicks\n\n"
        "Example:\n"
        "  clickroll collect --config clickroll.json --data collector-data\n",
    .run = collect};
