#include "storage/base/threads/periodic_task.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/node/demo/demo_data.h"
#include "tools/clickroll/node/node.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

/* The raw clicks begin a little before the start, so that there are some to look at. */
enum { HISTORY_DAYS = 15, EARLIER_CLICKS_SECONDS = 10 * MINUTE_SECONDS };

static void print_queries(const char *url) {
    printf("The demo serves %d days of made-up clicks on %s\n"
           "Open that in a browser for the dashboard, or try, in another terminal:\n\n"
           "  curl '%s/v1/top?last=1h&n=5'\n"
           "  curl '%s/v1/ads/7/counts?last=10m'\n"
           "  curl '%s/v1/accounts/1001/clicks?last=2d&groupBy=device&tz=America/New_York'\n"
           "  curl '%s/v1/clicks?last=10m&granularity=total&groupBy=reason'\n"
           "  curl '%s/v1/status'\n\n",
           HISTORY_DAYS, url, url, url, url, url, url);
}

static bool print_welcome(const struct node *node, const char *directory, struct error *err) {
    const struct url url = server_url(node->server);
    const int64_t now = clock_now();
    char page[sizeof url.text + 64];
    snprintf(page, sizeof page, "%s/?ad=" DEMO_LINK_AD "&from=%.10s&to=%.10s", url.text,
             instant_utc(now).text, instant_utc(now + DAY_SECONDS).text);
    struct buffer token = {0};
    const bool ok = demo_sign_link(&node->clicks.link_keys, page, &token, err);
    if (ok) {
        print_queries(url.text);
        printf(
            "This link is an ad. It counts your click, once, and leads to the ad's dashboard:\n\n"
            "  %s" LINK_PREFIX "%s\n\n"
            "This prints the path of another:\n\n"
            "  clickroll link --config '%s/" DEMO_CONFIG_FILE "' --ad " DEMO_LINK_AD
            " --url '%s'\n\n"
            "Ctrl-C stops the demo, and removes %s.\n",
            url.text, buffer_string(&token), directory, page, directory);
        fflush(stdout);
    }
    buffer_free(&token);
    return ok;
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
    const int64_t now = clock_now(),
                  beginning = round_down(now, DAY_SECONDS) - (int64_t)HISTORY_DAYS * DAY_SECONDS;
    struct demo_feed feed = {.clicks = &node.clicks.parts,
                             .clicks_from =
                                 round_down(now - EARLIER_CLICKS_SECONDS, MINUTE_SECONDS),
                             .streamed_to = beginning,
                             .final_to = beginning};
    struct periodic_task task;
    periodic_task_init(&task, "demo", PRIORITY_FEED, demo_feed_step, &feed);
    const struct path config = path_format("%s/" DEMO_CONFIG_FILE, directory.text);
    options.config_path = config.text;
    bool ok = demo_write_config(directory.text, &err) && node_open(&node, &options, &err);
    feed.store = node.store;
    ok = ok && demo_feed_begin(&feed, &err) && demo_feed_step(&feed, &(int){0}, &err) &&
         pipeline_flush(feed.clicks->pipeline, &err) && print_welcome(&node, directory.text, &err);
    if (ok) {
        periodic_task_start(&task, node.pool);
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
        "Serves the API and the dashboard on two weeks of made-up totals, and on raw clicks that\n"
        "keep coming: some late, some repeated, and some that the rules find invalid. It prints a\n"
        "link for a click of your own. All of it is thrown away when it stops.\n\n"
        "  --listen HOST:PORT    where to listen (default " DEFAULT_ADDRESS ")\n"
        "  --no-auth             allow any address and Host: open to anyone there\n\n"
        "Example:\n"
        "  clickroll demo --listen 127.0.0.1:9000\n",
    .run = demo};
