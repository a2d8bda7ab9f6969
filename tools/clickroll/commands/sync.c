#include "tools/clickroll/client/sync.h"

#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/print/complain.h"
#include "tools/clickroll/print/progress_bar.h"

#include <inttypes.h>

static bool count_erased(struct client *client, json_int_t *accounts, json_int_t *ads,
                         struct error *err) {
    json_t *status = client_ask(client, "GET", "/v1/status", NULL, err),
           *erased = json_object_get(status, "erased");
    *accounts = json_integer_value(json_object_get(erased, "accounts"));
    *ads = json_integer_value(json_object_get(erased, "ads"));
    const bool ok = status || client_name_server(client, err);
    json_decref(status);
    return ok;
}

/* The source no longer knows the ids, so an erasure can't be copied. */
static bool warn_of_erasures(struct sync *sync, struct error *err) {
    json_int_t accounts[2], ads[2];
    if (!count_erased(&sync->source, &accounts[0], &ads[0], err) ||
        !count_erased(&sync->target.client, &accounts[1], &ads[1], err))
        return false;
    if (accounts[0] > accounts[1] || ads[0] > ads[1])
        complain(
            "warning: the source has erased %lld accounts and %lld ads, but the target only %lld and "
            "%lld. Erasures are not copied, so run clickroll erase on the target",
            accounts[0], ads[0], accounts[1], ads[1]);
    return true;
}

static enum exit_code conclude(const struct sync *sync) {
    const char *target = sync->target.client.server, *source = sync->source.server;
    if (sync->conflicts)
        complain("clickroll: runs left alone: %" PRIu64
                 ". Where the figures differ, a recount on both nodes makes them equal",
                 sync->conflicts);
    else if (!sync->only_checks || !sync->changes)
        printf("%s has all that %s has\n", target, source);
    return sync->conflicts || (sync->only_checks && sync->changes) ? EXIT_DIFFERENT : EXIT_DONE;
}

static enum exit_code run_sync(char **args) {
    struct sync sync = {0};
    const struct flag flags[] = {{"--check", NULL, &sync.only_checks}, {0}};
    struct error err;
    bool ok =
        flags_take(args, flags, &err) &&
        ((args[0] && args[1] && *args[0] && *args[1]) ||
         error_set(&err, ERR_INVALID, "give the URL of the source, and that of the target")) &&
        flags_check_no_words(args + 2, &err) && client_open(&sync.source, args[0], &err) &&
        replica_open(&sync.target, args[1], NULL, &err) && warn_of_erasures(&sync, &err);
    sync.progress = progress_bar_start();
    ok = ok && sync_runs(&sync, &err) && sync_owners(&sync, &err);
    progress_bar_stop();
    const enum exit_code code = ok ? conclude(&sync) : fail(&err);
    client_close(&sync.source);
    client_close(&sync.target.client);
    return code;
}

const struct command sync_command = {
    .name = "sync",
    .summary = "give one node the final runs and owners of another",
    .help =
        "Usage: clickroll sync [--check] SOURCE_URL TARGET_URL\n\n"
        "Gives the target what doesn't pass through a topic, and it lacks: final runs, with their\n"
        "times of commit; withdrawals; and the source's owners of ads. It leaves alone, with exit\n"
        "code 5, a run whose id the target has with other rows, or that would go over a later one.\n"
        "After any failure, just run it again. One admin token must serve for both nodes.\n\n"
        "  --check               change nothing; exit with code 5 if there is anything to do or report\n\n"
        "Example:\n"
        "  clickroll sync http://a:8080 http://b:8080\n",
    .run = run_sync,
    .calls_server = true};
