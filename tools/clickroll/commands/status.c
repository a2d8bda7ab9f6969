#include "storage/base/text/escape.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/print/table.h"

#include <stdio.h>

static void print_text(const char *before, json_t *value, const char *otherwise) {
    struct buffer shown = {0};
    escape_for_terminal(&shown, json_is_string(value) ? json_text(value) : text_of(otherwise));
    printf("%s%s", before, buffer_string(&shown));
    buffer_free(&shown);
}

static void print_names(const char *heading, json_t *names) {
    print_text(heading, json_array_get(names, 0), "none");
    for (size_t i = 1; i < json_array_size(names); i++)
        print_text(", ", json_array_get(names, i), "");
}

static bool print_tiers(json_t *status, struct error *err) {
    json_t *rows = json_array(), *tier;
    const char *name;
    json_object_foreach(json_object_get(status, "tiers"), name, tier) {
        json_t *row = json_pack("{s:s}", "tier", name),
               *floor = json_object_get(json_object_get(status, "floors"), name);
        json_object_update(row, tier);
        json_object_set(row, "floor", floor ? floor : json_null());
        json_array_append_new(rows, row);
    }
    const bool ok = table_print(rows, err);
    json_decref(rows);
    return ok;
}

static bool print_kafka(json_t *kafka, struct error *err) {
    print_text("\nKafka topic ", json_object_get(kafka, "topic"), "");
    print_text(" is ", json_object_get(kafka, "state"), "");
    printf(", with a lag of %lld", json_integer_value(json_object_get(kafka, "lag")));
    if (json_is_string(json_object_get(kafka, "message")))
        print_text(": ", json_object_get(kafka, "message"), "");
    puts("\n");
    return table_print(json_object_get(kafka, "partitions"), err);
}

/* Prints nothing for an empty list, or one that an older server lacks. */
static bool print_list(const char *heading, json_t *rows, struct error *err) {
    if (!json_array_size(rows)) return true;
    printf("\n%s\n\n", heading);
    return table_print(rows, err);
}

static json_int_t number_in(json_t *object, const char *part, const char *name) {
    return json_integer_value(json_object_get(json_object_get(object, part), name));
}

static void print_trouble(json_t *object) {
    if (json_is_string(json_object_get(object, "message")))
        print_text("\nfailing     ", json_object_get(object, "message"), "");
}

/* Prints nothing for a server that has no clicks to show, or is older. */
static bool print_clicks(json_t *clicks, struct error *err) {
    json_t *spool = json_object_get(clicks, "spool"), *topics = json_object_get(clicks, "topics");
    if (!number_in(clicks, "counter", "ids") &&
        !json_integer_value(json_object_get(clicks, "log_bytes")) && !json_is_object(spool) &&
        !json_is_string(json_object_get(clicks, "message")))
        return true;
    printf("\nRaw clicks\n\ncounter     %lld s behind; remembers %lld ids, for %lld s",
           number_in(clicks, "counter", "lag_seconds"), number_in(clicks, "counter", "ids"),
           number_in(clicks, "counter", "dedup_seconds"));
    printf("\narchiver    %lld s behind", number_in(clicks, "archive", "lag_seconds"));
    print_text("; writes to ", json_object_get(json_object_get(clicks, "archive"), "path"), "");
    print_trouble(clicks);
    if (json_is_object(spool))
        printf("\nspool       %lld bytes to send", number_in(clicks, "spool", "bytes"));
    print_trouble(spool);
    putchar('\n');
    for (size_t i = 0; i < json_array_size(topics); i++)
        if (!print_kafka(json_array_get(topics, i), err)) return false;
    return true;
}

static bool print_status(json_t *status, struct error *err) {
    json_t *kafka = json_object_get(status, "kafka");
    print_text("clickroll ", json_object_get(status, "version"), "");
    print_text(", with ", json_object_get(status, "isa"), "");
    print_text(" kernels\n\nas of       ", json_object_get(status, "asOf"), "nothing yet");
    printf("\nads         %lld", json_integer_value(json_object_get(status, "ads")));
    print_names("\ndimensions  ", json_object_get(status, "dimensions"));
    print_names("\nmeasures    ", json_object_get(status, "measures"));
    puts("\n");
    return print_tiers(status, err) &&
           print_list("Jobs under way", json_object_get(status, "jobs"), err) &&
           print_list("Staged runs", json_object_get(status, "staged_runs"), err) &&
           print_list("Lost ranges", json_object_get(status, "lost"), err) &&
           (!json_is_object(kafka) || print_kafka(kafka, err)) &&
           print_clicks(json_object_get(status, "clicks"), err);
}

static enum exit_code status(char **args) {
    const char *server = NULL, *format = NULL;
    const struct flag flags[] = {{"--server", &server, NULL}, {"--format", &format, NULL}, {0}};
    struct client client = {0};
    struct error err;
    const bool ok = flags_take(args, flags, &err) && flags_check_no_words(args, &err) &&
                    format_choose(&format, false, &err) && client_open(&client, server, &err) &&
                    client_call(&client, "GET", "/v1/status", NULL, 0, &err) &&
                    client_check(&client, &err) &&
                    client_print(&client, strcmp(format, "table") == 0 ? print_status : NULL, &err);
    client_close(&client);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command status_command = {
    .name = "status",
    .summary = "show a server's tiers, its asOf and its Kafka lag",
    .help =
        "Usage: clickroll status [FLAGS]\n\n"
        "Shows how far the stream has counted, what is stored, and how the topic is being read.\n\n"
        "  --format FORMAT       table (default on a terminal) or json (default otherwise)\n"
        "  --server URL          " SERVER_FLAG_HELP "\n\n"
        "Example:\n"
        "  clickroll status --server http://10.0.0.11:8080\n",
    .run = status,
    .calls_server = true};
