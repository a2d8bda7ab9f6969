#include "tools/clickroll/client/sync/sync.h"

#include "storage/base/time/instant.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/print/complain.h"
#include "tools/clickroll/print/progress_bar.h"

#include <inttypes.h>

static json_int_t integer_at(json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* The source no longer knows the ids, so an erasure can't be copied. */
static void warn_of_erasures(json_t *source, json_t *target) {
    const json_int_t accounts[] = {integer_at(source, "accounts"), integer_at(target, "accounts")},
                     ads[] = {integer_at(source, "ads"), integer_at(target, "ads")};
    if (accounts[0] > accounts[1] || ads[0] > ads[1])
        complain(
            "warning: the source has erased %lld accounts and %lld ads, but the target only %lld and "
            "%lld. Erasures are not copied, so run clickroll erase on the target, unless that is done",
            accounts[0], ads[0], accounts[1], ads[1]);
}

static bool can_hold(json_t *columns, json_t *wanted) {
    size_t i;
    json_t *column;
    json_array_foreach(columns, i, column) {
        if (json_equal(json_object_get(column, "name"), json_object_get(wanted, "name")))
            return integer_at(column, "decimals") == integer_at(wanted, "decimals");
    }
    return false;
}

static bool check_columns(json_t *source, json_t *target, struct error *err) {
    const char *kind;
    json_t *columns, *column;
    size_t i;
    json_object_foreach(source, kind, columns) {
        json_array_foreach(columns, i, column) {
            if (!can_hold(json_object_get(target, kind), column))
                return error_set(
                    err, ERR_INVALID,
                    "the target's %s lack \"%.*s\" as the source has it; give both nodes the same "
                    "dimensions and measures, with the same decimals",
                    kind, TEXT_SHOWN(json_text(json_object_get(column, "name"))));
        }
    }
    return true;
}

static json_t *ask_status(struct client *client, struct error *err) {
    json_t *status = client_ask(client, "GET", "/v1/status", NULL, err);
    if (status && !json_object_get(status, "columns")) {
        error_format(err, ERR_IO, "it runs a release that has no sync; upgrade it first");
        json_decref(status);
        status = NULL;
    }
    if (!status) client_name_server(client, err);
    return status;
}

static bool compare_nodes(struct sync *sync, struct error *err) {
    json_t *source = ask_status(&sync->source, err),
           *target = source ? ask_status(&sync->target.client, err) : NULL;
    const bool ok = target && check_columns(json_object_get(source, "columns"),
                                            json_object_get(target, "columns"), err);
    if (ok) warn_of_erasures(json_object_get(source, "erased"), json_object_get(target, "erased"));
    json_decref(source);
    json_decref(target);
    return ok;
}

static enum exit_code conclude(const struct sync *sync) {
    const char *target = sync->target.client.server, *source = sync->source.server;
    if (sync->backdated_to)
        complain(
            "warning: an invoice cut from the target alone after %s may lack these changes, which "
            "export --since won't credit; for such an invoice, use export --run --against",
            instant_utc(sync->backdated_to).text);
    if (sync->unknown_ads)
        complain("warning: the target's stream lacks %" PRIu64 " of the source's ads, so their "
                 "owners can't be compared; sync again once it has their rows",
                 sync->unknown_ads);
    if (sync->conflicts)
        complain("clickroll: runs left alone: %" PRIu64
                 ". Where the figures differ, a recount on both nodes makes them equal",
                 sync->conflicts);
    if (sync->refused_profiles)
        complain("clickroll: profiles left alone: %" PRIu64, sync->refused_profiles);
    if (sync->target_predates_profiles)
        complain("clickroll: the target's release has no profiles; upgrade it, and sync again");
    if (sync->conflicts || sync->refused_profiles || sync->target_predates_profiles ||
        (sync->only_checks && sync->changes))
        return EXIT_DIFFERENT;
    printf("%s has the final runs%s and owners of %s\n", target,
           sync->has_profiles ? ", profiles" : "", source);
    return EXIT_DONE;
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
        replica_open(&sync.target, args[1], NULL, &err) && compare_nodes(&sync, &err);
    sync.progress = progress_bar_start();
    ok = ok && sync_runs(&sync, &err) && sync_profiles(&sync, &err) && sync_owners(&sync, &err);
    progress_bar_stop();
    const enum exit_code code = ok ? conclude(&sync) : fail(&err);
    client_close(&sync.source);
    client_close(&sync.target.client);
    return code;
}

const struct command sync_command = {
    .name = "sync",
    .summary = "give one node the final runs, profiles and owners of another",
    .help =
        "Usage: clickroll sync [--check] SOURCE_URL TARGET_URL\n\n"
        "Gives the target what doesn't pass through a topic, and it lacks: final runs, with their\n"
        "times of commit; withdrawals; and the source's profiles and owners of ads. Where both have\n"
        "a profile, the source's wins; one that only the target has stays, and one that it has erased\n"
        "is passed over. It leaves alone, with exit code 5, a run whose id the target has with other\n"
        "rows, or that would go over a later one, and a profile that the target rejects.\n"
        "After any failure, just run it again. One admin token must serve for both nodes.\n\n"
        "  --check               change nothing; exit with code 5 if there is anything to do or report\n\n"
        "Example:\n"
        "  clickroll sync http://a:8080 http://b:8080\n",
    .run = run_sync,
    .calls_server = true};
