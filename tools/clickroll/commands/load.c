#include "tools/clickroll/client/client.h"
#include "tools/clickroll/client/upload/upload.h"

static enum exit_code load(char **args) {
    return upload_as_command((struct upload_options){0}, "/v1/totals", args);
}

const struct command load_command = {
    .name = "load",
    .summary = "send files of totals to a server",
    .help =
        "Usage: clickroll load [FLAGS] FILE...\n\n"
        "Sends totals to a server: JSON Lines, a JSON array, CSV or TSV, gzipped or not. A\n"
        "FILE may be a directory, or - for standard input. A file of any size goes in parts; after\n"
        "a failure, just load it again, since a repeated row changes nothing. Rejected rows are\n"
        "reported by line, and give exit code 3. For a platform's report, see clickroll import.\n\n"
        "  --server URL          " SERVER_FLAG_HELP "\n"
        "  --check               only report what the server would reject; store nothing\n" INPUT_FLAGS_HELP
        "\nExamples:\n"
        "  clickroll load monday.jsonl.gz tuesday.csv\n"
        "  clickroll load --check --date-order dmy --input-tz Europe/Berlin export.csv\n",
    .run = load,
    .calls_server = true};
