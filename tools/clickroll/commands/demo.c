#include "storage/base/threads/periodic_task.h"
#include "storage/base/time/clock.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/node/demo_data.h"
#include "tools/clickroll/node/node.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

enum { HISTORY_DAYS = 3 };

static void print_welcome(const struct node *node, const char *directory) {
    const struct url url = server_url(node->server);
    printf("The demo serves %d days of made-up clicks on %s\n"
           "Open that in a browser for the dashboard, or try, in another terminal:\n\n"
           "  curl '%s/v1/top?last=1h&n=5'\n"
           "  curl '%s/v1/ads/7/counts?last=10m'\n"
           "  curl '%s/v1/accounts/1001/clicks?last=2d&groupBy=device&tz=America/New_York'\n"
           "  curl '%s/v1/status'\n\n"
           "Ctrl-C stops it, and removes %s.\n",
           HISTORY_DAYS, url.text, url.text, url.text, url.text, url.text, directory);
    fflush(stdout);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static enum exit_code demo(char **args) {
    struct node_options options = {0};
    const struct flag flags[] = {
        {"--listen", &options.address, NULL}, {"--no-auth", NULL, &options.without_auth}, {0}};
    struct error err;
    if (!flags_take(args, flags, &err) || !flags_check_no_words(args, &err)) return fail(&err);
    const char *scratch = getenv("TMPDIR");
    struct path directory =
        path_format("%s/clickroll-demo-XXXXXX", scratch && *scratch ? scratch : "/tmp");
    options.directory = mkdtemp(directory.text);
    if (!options.directory) {
        error_errno(&err, errno, "make %s", directory.text);
        return fail(&err);
    }

    struct node node = {0};
    const int64_t beginning =
        round_down(clock_now(), DAY_SECONDS) - (int64_t)HISTORY_DAYS * DAY_SECONDS;
    struct demo_feed feed = {NULL, beginning, beginning};
    struct periodic_task task;
    periodic_task_init(&task, "demo", PRIORITY_FEED, demo_feed_step, &feed);
    const struct path config = path_format("%s/config.json", directory.text);
    options.config_path = config.text;
    bool ok = fs_write_file(fs_system(), config.text, TEXT(DEMO_CONFIG), &err) &&
              node_open(&node, &options, &err);
    feed.store = node.store;
    ok = ok && demo_feed_step(&feed, &(int){0}, &err);
    if (ok) {
        periodic_task_start(&task, node.pool);
        print_welcome(&node, directory.text);
        node_run(&node);
    }
    periodic_task_stop(&task);
    node_close(&node);
    nftw(directory.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command demo_command = {
    .name = "demo",
    .summary = "run a server on made-up data, to try things on",
    .help =
        "Usage: clickroll demo [--listen HOST:PORT] [--no-auth]\n\n"
        "Serves the API and the dashboard on made-up totals, which keep coming: live, late, and\n"
        "made final six hours behind. They are thrown away when it stops.\n\n"
        "  --listen HOST:PORT    where to listen (default " DEFAULT_ADDRESS ")\n"
        "  --no-auth             allow any address and Host: open to anyone there\n\n"
        "Example:\n"
        "  clickroll demo --listen 127.0.0.1:9000\n",
    .run = demo};
