#include "http/api/request/exact_json.h"
#include "ingest/parse/number.h"
#include "storage/base/fs/fs.h"
#include "storage/base/numbers.h"
#include "storage/base/text/escape.h"
#include "storage/base/text/suggest.h"
#include "storage/model/schema.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/client/upload/upload.h"
#include "tools/clickroll/reports/runs_print.h"

#include <stdio.h>

/* One run of a subcommand. */
struct errand {
    char **args; /* the words after the id */
    const char *server, *format;
    struct input_flags *input; /* if it reads files */
    struct client client;
    struct buffer path;
    json_t *body;
    enum exit_code code; /* if it succeeds */
};

/* Reads the flags, then the id that goes after `prefix` in the path, if there is a prefix. */
static bool begin(struct errand *errand, const struct flag *own_flags, const char *prefix,
                  bool takes_words, struct error *err) {
    struct flag flags[12] = {{"--server", &errand->server, NULL},
                             {"--format", &errand->format, NULL}};
    for (size_t i = 0; own_flags && own_flags[i].name; i++) flags[2 + i] = own_flags[i];
    if (!(errand->input ? input_flags_take(errand->input, errand->args, flags, err)
                        : flags_take(errand->args, flags, err)) ||
        !format_choose(&errand->format, false, err))
        return false;
    if (prefix) {
        if (!*errand->args) return error_set(err, ERR_INVALID, "an id is missing; try --help");
        buffer_add_string(&errand->path, prefix);
        escape_for_url(&errand->path, text_of(*errand->args++));
    }
    errand->body = json_object();
    return (takes_words || flags_check_no_words(errand->args, err)) &&
           client_open(&errand->client, errand->server, err);
}

static bool begin_on_run(struct errand *errand, const struct flag *own_flags, struct error *err) {
    return begin(errand, own_flags, "/v1/runs/", false, err);
}

static bool put_text(struct errand *errand, const char *key, const char *text, struct error *err) {
    return !text || json_object_set_new(errand->body, key, json_string(text)) == 0 ||
           error_set(err, ERR_INVALID, "--%s is not UTF-8", key);
}

/* Calls the path plus `suffix`, and prints the reply. */
static bool call(struct errand *errand, const char *method, const char *suffix,
                 reply_printer *print, struct error *err) {
    struct client *client = &errand->client;
    char *json = json_dumps(errand->body, 0);
    if (!json) return error_nomem(err);
    const struct text body = text_of(json);
    buffer_add_string(&errand->path, suffix);
    const bool ok = client_call(client, method, buffer_string(&errand->path), &body,
                                json_object_size(errand->body) > 0, err) &&
                    client_check(client, err);
    free(json);
    return ok && (!print ||
                  client_print(client, strcmp(errand->format, "table") == 0 ? print : NULL, err));
}

static bool list(struct errand *errand, struct error *err) {
    return begin(errand, NULL, NULL, false, err) &&
           call(errand, "GET", "/v1/runs", print_runs, err);
}

static bool show(struct errand *errand, struct error *err) {
    return begin_on_run(errand, NULL, err) && call(errand, "GET", "", print_runs, err);
}

static bool stage(struct errand *errand, struct error *err) {
    const char *values[6] = {0};
    const struct flag flags[] = {{"--from", &values[0], NULL},
                                 {"--to", &values[1], NULL},
                                 {"--kind", &values[2], NULL},
                                 {"--grain", &values[3], NULL},
                                 {"--rules", &values[4], NULL},
                                 {"--tz", &values[5], NULL},
                                 {0}};
    bool ok = begin_on_run(errand, flags, err);
    for (size_t i = 0; ok && i < COUNT_OF(values); i++)
        ok = put_text(errand, flags[i].name + 2, values[i], err);
    return ok && call(errand, "PUT", "", print_runs, err);
}

static bool add(struct errand *errand, struct error *err) {
    struct upload_options options = {0};
    const struct flag flags[] = {INPUT_FLAGS(options.input), {0}};
    errand->input = &options.input;
    const bool has_begun = begin(errand, flags, "/v1/runs/", true, err);
    errand->input = NULL;
    if (!has_begun) return false;
    buffer_add_string(&errand->path, "/totals");
    options.server = errand->client.server;
    return upload_files(&options, buffer_string(&errand->path), errand->args, &errand->code, err);
}

static bool diff(struct errand *errand, struct error *err) {
    const char *against = NULL, *threshold = NULL, *tolerance = NULL;
    const struct flag flags[] = {{"--against", &against, NULL},
                                 {"--threshold", &threshold, NULL},
                                 {"--tolerance", &tolerance, NULL},
                                 {0}};
    double most_drift = 1;
    if (!begin_on_run(errand, flags, err) ||
        !flag_fraction("--tolerance", tolerance, &most_drift, err))
        return false;
    buffer_add_string(&errand->path, "/diff?against=");
    escape_for_url(&errand->path, text_of(against ? against : "stream"));
    buffer_add_string(&errand->path, "&threshold=");
    escape_for_url(&errand->path, text_of(threshold ? threshold : "0"));
    struct diff_printer printer = {.as_table = strcmp(errand->format, "table") == 0};
    const bool ok =
        diff_pages_read(&errand->client, buffer_string(&errand->path), print_diff, &printer, err);
    table_free(&printer.table);
    return ok && (printer.drift <= most_drift ||
                  error_set(err, ERR_DRIFT, "the drift of %g is above the tolerance of %g",
                            printer.drift, most_drift));
}

/* valid=90,cost=4.5. The server knows how many decimals a measure may have. */
static bool put_totals(struct errand *errand, const char *list, struct error *err) {
    json_t *totals = json_object();
    if (json_object_set_new(errand->body, "totals", totals) != 0) return error_nomem(err);
    for (struct text rest = text_of(list); rest.data;) {
        struct text count = text_split(&rest, ',');
        const struct text name = text_split(&count, '=');
        uint64_t total;
        json_t *figure = sum_parse(count, 0, &total) ? exact_json_of_amount(total, 0)
                         : sum_parse(count, MOST_DECIMALS, &total)
                             ? exact_json_of_amount(total, MOST_DECIMALS)
                             : NULL;
        if (json_object_set_new(totals, path_format("%.*s", TEXT_SHOWN(name)).text, figure) != 0)
            return error_set(err, ERR_INVALID,
                             "--totals \"%s\" is not a list such as valid=90,invalid=12", list);
    }
    return true;
}

static bool commit(struct errand *errand, struct error *err) {
    const char *totals = NULL, *tolerance = NULL;
    bool force = false;
    const struct flag flags[] = {{"--totals", &totals, NULL},
                                 {"--tolerance", &tolerance, NULL},
                                 {"--force", NULL, &force},
                                 {0}};
    double most_drift = 1;
    if (!begin_on_run(errand, flags, err) ||
        !flag_fraction("--tolerance", tolerance, &most_drift, err) ||
        (totals && !put_totals(errand, totals, err)))
        return false;
    if ((tolerance && json_object_set_new(errand->body, "tolerance", json_real(most_drift)) != 0) ||
        json_object_set_new(errand->body, "force", json_boolean(force)) != 0)
        return error_nomem(err);
    return call(errand, "POST", "/commit", print_runs, err);
}

static bool withdraw(struct errand *errand, struct error *err) {
    return begin_on_run(errand, NULL, err) && call(errand, "POST", "/withdraw", print_runs, err);
}

static bool drop(struct errand *errand, struct error *err) {
    return begin_on_run(errand, NULL, err) && call(errand, "DELETE", "", NULL, err);
}

static bool put_owner(struct errand *errand, const char *key, const char *id, struct error *err) {
    if (!id || strcmp(id, "null") != 0) return put_text(errand, key, id, err);
    return json_object_set_new(errand->body, key, json_null()) == 0 || error_nomem(err);
}

static bool move_ad(struct errand *errand, struct error *err) {
    const char *account = NULL, *campaign = NULL;
    const struct flag flags[] = {
        {"--account", &account, NULL}, {"--campaign", &campaign, NULL}, {0}};
    return begin(errand, flags, "/v1/ads/", false, err) &&
           put_owner(errand, "account", account, err) &&
           put_owner(errand, "campaign", campaign, err) &&
           call(errand, "PUT", "/owner", print_object, err);
}

static enum exit_code runs(char **args) {
    static const struct {
        const char *name;
        bool (*run)(struct errand *errand, struct error *err);
    } subcommands[] = {
        {"list", list},         {"show", show}, {"stage", stage},
        {"add", add},           {"diff", diff}, {"commit", commit},
        {"withdraw", withdraw}, {"drop", drop}, {"move-ad", move_ad},
    };
    struct errand errand = {.args = args + 1};
    struct error err;
    struct suggestion meant = {.typed = text_of(*args ? *args : "")};
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        suggestion_consider(&meant, subcommands[i].name);
    bool ok = error_set(&err, ERR_INVALID,
                        "say list, show, stage, add, diff, commit, withdraw, drop or move-ad; %s",
                        suggestion_hint(&meant, "try --help"));
    for (size_t i = 0; *args && i < COUNT_OF(subcommands); i++)
        if (strcmp(*args, subcommands[i].name) == 0) ok = subcommands[i].run(&errand, &err);
    client_close(&errand.client);
    buffer_free(&errand.path);
    json_decref(errand.body);
    return ok ? errand.code : fail(&err);
}

const struct command runs_command = {
    .name = "runs",
    .summary = "stage, check and commit final counts and corrections",
    .help =
        "Usage: clickroll runs stage ID --from TIME --to TIME [--grain minute|hour|day]\n"
        "                               [--tz ZONE] [--kind final|correction] [--rules TEXT]\n"
        "       clickroll runs add ID [FLAGS FOR FILES] FILE...\n"
        "       clickroll runs diff ID [--against stream|run:ID] [--threshold X] [--tolerance X]\n"
        "       clickroll runs commit ID [--totals valid=N,...] [--tolerance X] [--force]\n"
        "       clickroll runs withdraw ID | drop ID | show ID | list\n"
        "       clickroll runs move-ad AD [--account ID] [--campaign ID]\n\n"
        "A run replaces all figures in a range: a final run for invoices, a correction in the\n"
        "stream itself. Times are in UTC, and a date in --to is included. Drift is a fraction:\n"
        "0.005 is half a percent. move-ad gives all of an ad's stream figures to another owner.\n\n"
        "  --tz ZONE        with --grain day: the run's days, and its dates, are that zone's\n"
        "  --threshold X    list only the accounts whose drift is at least X\n"
        "  --tolerance X    exit with code 5, and don't commit, if the overall drift is above X\n"
        "                   (default for a commit: the server's runs.tolerance, unless --force)\n"
        "  --totals LIST    don't commit unless the run's totals are these\n"
        "  --force          commit even if the run looks incomplete\n"
        "  --format FORMAT  table (default on a terminal) or json (default otherwise)\n"
        "  --server URL     " SERVER_FLAG_HELP "\n\n"
        "Flags for files:\n" INPUT_FLAGS_HELP "\nExample:\n"
        "  clickroll runs stage 2026-10-27.1 --from 2026-10-27 --to 2026-10-27\n"
        "  clickroll runs add 2026-10-27.1 recount.jsonl.gz\n"
        "  clickroll runs commit 2026-10-27.1 --tolerance 0.005\n",
    .run = runs,
    .calls_server = true};
