#include "storage/base/numbers.h"
#include "storage/base/text/suggest.h"
#include "tools/clickroll/bus_error.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/client/client.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MOST_IN_GROUP = 6 };

/* Each list ends in NULL. */
static const struct group {
    const char *task;
    const struct command *commands[MOST_IN_GROUP + 1];
} groups[] = {
    {"Run a server", {&demo_command, &serve_command, &collect_command}},
    {"Put clicks and totals in",
     {&link_command, &load_command, &rollup_command, &import_command, &profiles_command}},
    {"Ask for figures", {&query_command, &budgets_command, &dump_command}},
    {"Bill from them", {&recount_command, &export_command, &audit_command, &runs_command}},
    {"Look after a server",
     {&status_command, &token_command, &backup_command, &verify_command, &sync_command,
      &erase_command}},
    {"Measure it", {&bench_command}}};

static void print_usage(FILE *to) {
    fputs(
        "clickroll counts ad clicks, stores their totals by minute, and answers exact queries.\n\n"
        "Usage: clickroll COMMAND [FLAGS]\n",
        to);
    for (const struct group *group = groups; group < groups + COUNT_OF(groups); group++) {
        fprintf(to, "\n%s:\n", group->task);
        for (const struct command *const *command = group->commands; *command; command++)
            fprintf(to, "  %-9s %s\n", (*command)->name, (*command)->summary);
    }
    fputs(
        "\n'clickroll COMMAND --help' tells more, and 'clickroll --version' gives the version.\n\n"
        "Exit codes:\n"
        "  0  done\n"
        "  1  failed\n"
        "  2  the command line, the config or a query parameter is wrong\n"
        "  3  some lines were rejected or skipped\n"
        "  4  the server can't be reached, hangs or stays busy; running the command again is safe\n"
        "  5  figures that should agree don't: a run and the stream, an audit, or two nodes\n"
        "  6  a data directory is damaged\n",
        to);
}

static bool is_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static const char client_flags_help[] =
    "\nFlags of every command that calls a server:\n"
    "  --token-file FILE     the token, if the server has auth (default: $CLICKROLL_TOKEN holds it)\n"
    "  --ca-file FILE        a private CA's certificates, in PEM (default $CLICKROLL_CA_FILE)\n"
    "  --timeout SECONDS     give up, with exit code 4, on a request that is silent for so long\n"
    "                        (default: wait while the server answers /healthz, up to 6 hours)\n";

static bool take_client_flags(char **args, struct error *err) {
    const char *token_file = NULL, *ca_file = NULL, *timeout = NULL;
    return flags_take_each(args, "--token-file", &token_file, 1, err) &&
           flags_take_each(args, "--ca-file", &ca_file, 1, err) &&
           flags_take_each(args, "--timeout", &timeout, 1, err) &&
           clients_take_token(token_file, err) && transport_set_up(ca_file, timeout, err);
}

static enum exit_code run(const struct command *command, char **args) {
    for (char **arg = args; *arg && strcmp(*arg, "--") != 0; arg++) {
        if (!is_help(*arg)) continue;
        fputs(command->help, stdout);
        if (command->calls_server) fputs(client_flags_help, stdout);
        return EXIT_DONE;
    }
    struct error err;
    if (command->calls_server && !take_client_flags(args, &err)) return fail(&err);
    return command->run(args);
}

static enum exit_code dispatch(char **args) {
    if (*args && strcmp(*args, "help") == 0 && args[1])
        return dispatch((char *[]){args[1], "--help", NULL});
    if (!*args || is_help(*args) || strcmp(*args, "help") == 0) {
        print_usage(*args ? stdout : stderr);
        return *args ? EXIT_DONE : EXIT_USAGE;
    }
    if (strcmp(*args, "--version") == 0) {
        puts("clickroll " CLICKROLL_VERSION);
        return EXIT_DONE;
    }
    struct suggestion meant = {.typed = text_of(*args)};
    suggestion_consider(&meant, "--version");
    for (const struct group *group = groups; group < groups + COUNT_OF(groups); group++)
        for (const struct command *const *command = group->commands; *command; command++) {
            if (strcmp(*args, (*command)->name) == 0) return run(*command, args + 1);
            if (**args != '-') suggestion_consider(&meant, (*command)->name);
        }
    complain("clickroll: there is no command \"%s\"; %s", *args,
             suggestion_hint(&meant, **args == '-' ? "flags go after the command" : "try --help"));
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    bus_error_explain();
    const enum exit_code code = dispatch(argv + (argc > 0));
    if (fflush(stdout) == 0 && !ferror(stdout)) return (int)code;
    complain("clickroll: write the output: %s", strerror(errno));
    return EXIT_FAILED;
}
