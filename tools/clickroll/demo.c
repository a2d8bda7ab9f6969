#include "storage/base/clock.h"
#include "tools/clickroll/command.h"
#include "tools/clickroll/demo_data.h"
#include "tools/clickroll/node.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

enum { HISTORY_DAYS = 3 };

static void print_welcome(const struct node *node, const char *directory) {
    const struct url url = server_url(node->server);
    printf("The demo serves %d days of made-up clicks on %s. Try, in another terminal:\n\n"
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
    const int64_t end = round_down(clock_now(), MINUTE_SECONDS) + MINUTE_SECONDS;
    const bool ok =
        node_open(&node, &options, &err) &&
        demo_data_write(node.store, (struct span){end - (int64_t)HISTORY_DAYS * DAY_SECONDS, end},
                        &err);
    if (ok) {
        print_welcome(&node, directory.text);
        node_run(&node);
    }
    node_close(&node);
    nftw(directory.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command demo_command = {
    .name = "demo",
    .summary = "run a server on made-up data, to try things on",
    .help = "Usage: clickroll demo [--listen HOST:PORT] [--no-auth]\n\n"
            "Serves made-up totals, up to the present minute, from a scratch directory that is "
            "removed\n"
            "when it stops. The flags are those of 'clickroll serve'.\n",
    .run = demo};
