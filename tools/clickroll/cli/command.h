/* What the subcommands share: their table, their flags, and their exit codes. */
#pragma once

#include "storage/base/error.h"
#include "tools/clickroll/print/complain.h"

#include <stddef.h>

enum exit_code {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,       /* the command line, the config or a query parameter is wrong */
    EXIT_REJECTED = 3,    /* some lines were rejected or skipped */
    EXIT_UNAVAILABLE = 4, /* the server can't be reached, or stays busy; running it again is safe */
    EXIT_DIFFERENT = 5,   /* figures that should agree don't: a run and the stream, or two nodes */
    EXIT_DAMAGED = 6,     /* a data directory is damaged */
};

struct command {
    const char *name, *summary, *help;
    /* `args` follow the command's name, and end in NULL. */
    enum exit_code (*run)(char **args);
    bool calls_server; /* and so takes --token-file, --ca-file and --timeout */
};

extern const struct command serve_command, load_command, query_command, runs_command, bench_command,
    demo_command, token_command, backup_command, verify_command, rollup_command, recount_command,
    export_command, status_command, audit_command, sync_command, dump_command, erase_command,
    collect_command, link_command, profiles_command, budgets_command, import_command;

/* How often --server may be given, where it may be repeated. */
enum { MOST_NODES = 16 };

/* A flag sets either `value`, from --name VALUE or --name=VALUE, or `is_set`. */
struct flag {
    const char *name;
    const char **value;
    bool *is_set;
};

/* Takes the flags out of `args`, and leaves the other words there. `flags` ends in {0}. Fails with
 * ERR_INVALID. */
bool flags_take(char **args, const struct flag *flags, struct error *err);
/* Takes just one flag out of `args`, as often as it is there. `values` must be zeroed. */
bool flags_take_each(char **args, const char *name, const char **values, size_t most,
                     struct error *err);
/* Takes every --server. If there is none, `servers` has one NULL, for the default. */
bool flags_take_servers(char **args, const char *servers[MOST_NODES], size_t *count,
                        struct error *err);
/* Leaves `out` alone if `text` is NULL. */
bool flag_fraction(const char *flag, const char *text, double *out, struct error *err);
/* Fails with ERR_INVALID if a word is left. */
bool flags_check_no_words(char **args, struct error *err);

/* Checks --format, and sets it if it is NULL: a table on a terminal, and otherwise JSON. A
 * query has csv and columns too. */
bool format_choose(const char **format, bool is_query, struct error *err);

/* Prints the error, and gives the exit code that goes with it. */
enum exit_code fail(const struct error *err);
