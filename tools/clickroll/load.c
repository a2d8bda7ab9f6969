#include "tools/clickroll/command.h"
#include "tools/clickroll/upload.h"

#include <inttypes.h>
#include <stdio.h>

static enum exit_code load(char **args) {
    const char *server = NULL;
    const struct flag flags[] = {{"--server", &server, NULL}, {0}};
    struct error err;
    if (!flags_take(args, flags, &err)) return fail(&err);
    if (!*args) {
        error_set(&err, ERR_INVALID, "name a file to load, or - for standard input");
        return fail(&err);
    }
    struct client client;
    struct tally tally = {0};
    const bool ok = client_open(&client, server, &err) &&
                    upload_files(&client, "/v1/totals", args, &tally, &err);
    client_close(&client);
    if (ok || tally.accepted || tally.rejected)
        printf("accepted %" PRIu64 ", raised %" PRIu64 ", rejected %" PRIu64 "\n", tally.accepted,
               tally.raised, tally.rejected);
    return !ok ? fail(&err) : tally.rejected ? EXIT_REJECTED : EXIT_DONE;
}

const struct command load_command = {
    "load", "send files of totals to a server",
    "Usage: clickroll load [--server URL] FILE...\n\n"
    "Sends totals to a server: JSON Lines, a JSON array or CSV, gzipped or not. A FILE of - is\n"
    "standard input. A file of any size goes in parts; after a failure, just load it again, since "
    "a\n"
    "repeated row changes nothing. Rejected rows are reported by line, and give exit code 3.\n\n"
    "  --server URL  " SERVER_FLAG_HELP "\n\n"
    "Example:\n"
    "  clickroll load monday.jsonl.gz tuesday.csv\n",
    load};
