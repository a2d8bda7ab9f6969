#include "storage/base/text/escape.h"
#include "storage/base/text/json_writer.h"
#include "storage/base/time/clock.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/client/client.h"

#include <stdio.h>
#include <time.h>

static bool print_backup(json_t *reply, struct error *err) {
    const char *path;
    if (json_unpack(reply, "{s:s}", "path", &path) != 0)
        return error_set(err, ERR_IO, "the server didn't say where the backup is");
    struct buffer line = {0};
    escape_for_terminal(&line, text_of(path));
    puts(buffer_string(&line));
    buffer_free(&line);
    return true;
}

static enum exit_code backup(char **args) {
    const char *server = NULL, *name = NULL;
    const struct flag flags[] = {{"--server", &server, NULL}, {"--name", &name, NULL}, {0}};
    struct error err;
    if (!flags_take(args, flags, &err)) return fail(&err);
    char dated[32];
    strftime(dated, sizeof dated, "%Y%m%dT%H%M%SZ", gmtime(&(time_t){clock_now()}));
    if (!name) name = *args ? *args++ : dated;

    struct buffer body = {0};
    json_open_object(&body, NULL);
    json_add_text(&body, "name", text_of(name));
    json_close_object(&body);
    const struct text text = buffer_text(&body);
    struct client client = {0};
    const bool ok = flags_check_no_words(args, &err) && client_open(&client, server, &err) &&
                    client_call(&client, "POST", "/v1/admin/backup", &text, 1, &err) &&
                    client_check(&client, &err) && client_print(&client, print_backup, &err);
    client_close(&client);
    buffer_free(&body);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command backup_command = {
    .name = "backup",
    .summary = "have a running server copy its data",
    .help =
        "Usage: clickroll backup [--server URL] [NAME]\n\n"
        "Makes a consistent copy in the server's backup_dir, while it goes on serving, and prints\n"
        "its path there. NAME is the time unless it is given. To restore, serve the copy.\n\n"
        "  --server URL  " SERVER_FLAG_HELP "\n\n"
        "Example:\n"
        "  clickroll backup nightly\n",
    .run = backup,
    .calls_server = true};
