#include "tools/clickroll/client/client.h"
#include "tools/clickroll/client/upload/upload.h"

static enum exit_code profiles(char **args) {
    return upload_as_command((struct upload_options){.are_profiles = true}, "/v1/profiles", args);
}

const struct command profiles_command = {
    .name = "profiles",
    .summary = "send files of names, time zones, currencies and budgets to a server",
    .help =
        "Usage: clickroll profiles [FLAGS] FILE...\n\n"
        "Sends profiles to a server: JSON Lines, a JSON array, CSV or TSV, gzipped or not, of any\n"
        "size. A FILE may be a directory, or - for standard input. A row describes the narrowest id\n"
        "that it names:\n\n"
        "  {\"account\":42,\"name\":\"Acme Shoes\",\"tz\":\"Asia/Kolkata\",\"currency\":\"INR\"}\n"
        "  {\"account\":42,\"campaign\":81,\"name\":\"Autumn\",\"daily_budget\":500,\"total_budget\":12000}\n"
        "  {\"account\":42,\"campaign\":81,\"ad\":7,\"name\":\"Red boots\"}\n\n"
        "A field that is left out or empty keeps its value, and a JSON null clears it. After a\n"
        "failure, just send the file again. Rejected rows are reported by line, and give exit code 3.\n\n"
        "  --server URL          " SERVER_FLAG_HELP "\n"
        "  --check               only report what would change or be rejected; store nothing\n" INPUT_FLAGS_HELP
        "\nExamples:\n"
        "  clickroll profiles accounts.jsonl campaigns.csv\n"
        "  clickroll profiles --check --ignore notes ads.csv\n",
    .run = profiles,
    .calls_server = true};
