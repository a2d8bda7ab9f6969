#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/client/client.h"

static bool erase_on(const char *server, const json_t *body, struct error *err) {
    struct client client = {0};
    bool ok = client_open(&client, server, err);
    client.names_server = true;
    json_t *reply = ok ? client_ask(&client, "POST", "/v1/admin/erase", body, err) : NULL;
    ok = reply || client_name_server(&client, err);
    if (ok)
        printf("%s: erased%s\n", client.server,
               json_is_false(json_object_get(reply, "known"))
                   ? ", but it never had that id; check the spelling"
                   : "");
    fflush(stdout);
    json_decref(reply);
    client_close(&client);
    return ok;
}

/* A node that is down doesn't keep the data on the others. */
static enum exit_code erase(char **args) {
    const char *servers[MOST_NODES], *account = NULL, *ad = NULL;
    size_t count;
    bool force = false;
    const struct flag flags[] = {
        {"--account", &account, NULL}, {"--ad", &ad, NULL}, {"--force", NULL, &force}, {0}};
    struct error err;
    if (!flags_take_servers(args, servers, &count, &err) || !flags_take(args, flags, &err) ||
        !flags_check_no_words(args, &err))
        return fail(&err);
    json_t *body = !account != !ad ? json_pack("{s:s, s:b}", ad ? "ad" : "account",
                                               ad ? ad : account, "force", force)
                                   : NULL;
    if (!body) {
        error_set(&err, ERR_INVALID, "give either --account or --ad, with an id in UTF-8");
        return fail(&err);
    }
    enum exit_code code = EXIT_DONE;
    for (size_t i = 0; i < count; i++) {
        const enum exit_code outcome = erase_on(servers[i], body, &err) ? EXIT_DONE : fail(&err);
        if (code == EXIT_DONE) code = outcome;
    }
    json_decref(body);
    return code;
}

const struct command erase_command = {
    .name = "erase",
    .summary = "remove an account or an ad from every node, for good",
    .help =
        "Usage: clickroll erase --account ID | --ad ID [--force] [--server URL]...\n\n"
        "Removes its rows, its rejects, its profiles and its id from each node's files. Its later rows\n"
        "and profiles are rejected, so neither a replay nor a sync brings it back. An account takes its\n"
        "ads with it. This can't be undone, and backups are yours to remove. After any failure, just\n"
        "run it again.\n\n"
        "  --account ID, --ad ID\n"
        "  --force               erase it even from committed final runs, which may have been invoiced\n"
        "  --server URL          a node; repeat it for each (default $CLICKROLL_SERVER, or\n"
        "                        " DEFAULT_SERVER ")\n\n"
        "Example:\n"
        "  clickroll erase --account 42 --server http://a:8080 --server http://b:8080\n",
    .run = erase,
    .calls_server = true};
