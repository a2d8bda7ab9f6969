#include "storage/base/log.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/node/node.h"

static enum exit_code serve(char **args) {
    struct node_options options = {0};
    const struct flag flags[] = {{"--data", &options.directory, NULL},
                                 {"--listen", &options.address, NULL},
                                 {"--config", &options.config_path, NULL},
                                 {"--kafka-brokers", &options.brokers, NULL},
                                 {"--kafka-topic", &options.topic, NULL},
                                 {"--no-auth", NULL, &options.without_auth},
                                 {0}};
    struct error err;
    if (!flags_take(args, flags, &err) || !flags_check_no_words(args, &err)) return fail(&err);
    if (!options.directory) options.directory = DEFAULT_DIRECTORY;

    struct node node = {0};
    const bool ok = node_open(&node, &options, &err);
    if (ok) {
        log_event(LOG_INFO, "clickroll " CLICKROLL_VERSION " serves %s on %s, with %s kernels",
                  options.directory, server_url(node.server).text, kernels->isa);
        node_run(&node);
    }
    node_close(&node);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "run the server on a data directory",
    .help =
        "Usage: clickroll serve [--data DIR] [--listen HOST:PORT] [--config FILE] [--no-auth]\n"
        "                       [--kafka-brokers LIST --kafka-topic NAME]\n\n"
        "Runs the server until SIGTERM or Ctrl-C. SIGHUP rereads the files of secrets and rules.\n\n"
        "  --data DIR          the data directory, made if need be (default " DEFAULT_DIRECTORY
        ")\n"
        "  --listen HOST:PORT  where to listen (default " DEFAULT_ADDRESS
        "); port 0 is any free one\n"
        "  --config FILE       a JSON config; see reference/config.md in the manual\n"
        "  --no-auth           without auth, allow any address and Host: open to anyone there\n"
        "  --kafka-brokers LIST, --kafka-topic NAME\n"
        "                      read totals from a topic; see kafka.md\n\n"
        "CLICKROLL_ISA=scalar|avx2|avx512 caps the kernels used.\n\n"
        "Example:\n"
        "  clickroll serve --data clickroll-data --config clickroll.json\n",
    .run = serve};
