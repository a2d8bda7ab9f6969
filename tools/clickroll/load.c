#include "tools/clickroll/client.h"
#include "tools/clickroll/upload.h"

static enum exit_code load(char **args) {
    const char *server = NULL;
    const struct flag flags[] = {{"--server", &server, NULL}, {0}};
    struct error err;
    enum exit_code code = EXIT_DONE;
    const bool ok =
        flags_take(args, flags, &err) && upload_files(server, "/v1/totals", args, &code, &err);
    return ok ? code : fail(&err);
}

const struct command load_command = {
    "load", "send files of totals to a server",
    "Usage: clickroll load [--server URL] FILE...\n\n"
    "Sends totals to a server: JSON Lines, a JSON array or CSV, gzipped or not. A FILE\n"
    "of - is standard input. A file of any size goes in parts; after a failure, just load\n"
    "it again, since a repeated row changes nothing. Rejected rows are reported by line,\n"
    "and give exit code 3.\n\n"
    "  --server URL  " SERVER_FLAG_HELP "\n\n"
    "Example:\n"
    "  clickroll load monday.jsonl.gz tuesday.csv\n",
    load};
