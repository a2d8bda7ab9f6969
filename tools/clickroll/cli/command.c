#include "tools/clickroll/cli/command.h"

#include "storage/base/numbers.h"
#include "storage/base/text/suggest.h"

#include <unistd.h>

/* Those that flags_take_each has looked for, which a mistyped flag may be too. */
static const char *taken_earlier[8];
static size_t taken_count;

static bool refuse_flag(struct text name, const struct flag *flags, struct error *err) {
    struct suggestion meant = {.typed = name};
    for (; flags->name; flags++) suggestion_consider(&meant, flags->name);
    for (size_t i = 0; i < taken_count; i++) suggestion_consider(&meant, taken_earlier[i]);
    return error_set(err, ERR_INVALID, "there is no flag %.*s here; %s", TEXT_SHOWN(name),
                     suggestion_hint(&meant, "try --help"));
}

/* Moves `*args` to the last word that the flag uses. */
static bool take_flag(char ***args, const struct flag *flags, struct error *err) {
    struct text value = text_of(**args);
    const struct text name = text_split(&value, '=');
    const struct flag *flag = flags;
    while (flag->name && !text_is(name, flag->name)) flag++;
    if (!flag->name) return refuse_flag(name, flags, err);
    if (flag->is_set) {
        *flag->is_set = true;
        return !value.data || error_set(err, ERR_INVALID, "%s takes no value", flag->name);
    }
    if (*flag->value) return error_set(err, ERR_INVALID, "%s is given twice", flag->name);
    *flag->value = value.data ? value.data : *++*args;
    return (*flag->value && **flag->value) ||
           error_set(err, ERR_INVALID, "%s needs a value", flag->name);
}

bool flags_take(char **args, const struct flag *flags, struct error *err) {
    char **words = args;
    for (bool only_words = false; *args; args++) {
        if (only_words || (*args)[0] != '-' || !(*args)[1])
            *words++ = *args;
        else if (strcmp(*args, "--") == 0)
            only_words = true;
        else if (!take_flag(&args, flags, err))
            return false;
    }
    *words = NULL;
    return true;
}

bool flags_take_each(char **args, const char *name, const char **values, size_t most,
                     struct error *err) {
    char **kept = args;
    size_t count = 0;
    if (taken_count < COUNT_OF(taken_earlier)) taken_earlier[taken_count++] = name;
    for (bool only_words = false; *args; args++) {
        only_words |= strcmp(*args, "--") == 0;
        if (only_words || !text_is(text_split(&(struct text){*args, strlen(*args)}, '='), name))
            *kept++ = *args;
        else if (count == most)
            return error_set(err, ERR_INVALID, "%s is given too often", name);
        else if (!take_flag(&args, (struct flag[]){{name, &values[count++], NULL}, {0}}, err))
            return false;
    }
    *kept = NULL;
    return true;
}

bool flags_take_servers(char **args, const char *servers[MOST_NODES], size_t *count,
                        struct error *err) {
    memset(servers, 0, MOST_NODES * sizeof *servers);
    if (!flags_take_each(args, "--server", servers, MOST_NODES, err)) return false;
    for (*count = 1; *count < MOST_NODES && servers[*count];) ++*count;
    return true;
}

bool flag_fraction(const char *flag, const char *text, double *out, struct error *err) {
    return !text || string_to_fraction(text, out) ||
           error_set(err, ERR_INVALID,
                     "%s \"%s\" is not a fraction from 0 to 1, such as 0.005 for half a percent",
                     flag, text);
}

bool flags_check_no_words(char **args, struct error *err) {
    return !*args || error_set(err, ERR_INVALID, "\"%s\" is not expected here; try --help", *args);
}

bool format_choose(const char **format, bool is_query, struct error *err) {
    if (!*format) *format = isatty(STDOUT_FILENO) ? "table" : "json";
    return strcmp(*format, "table") == 0 || strcmp(*format, "json") == 0 ||
           (is_query && (strcmp(*format, "csv") == 0 || strcmp(*format, "columns") == 0)) ||
           error_set(err, ERR_INVALID, "--format: \"%s\" is not %s", *format,
                     is_query ? "table, json, csv or columns" : "table or json");
}

enum exit_code fail(const struct error *err) {
    complain("clickroll: %s", err->message);
    switch (err->code) {
    case ERR_INVALID: return EXIT_USAGE;
    case ERR_BUSY: return EXIT_UNAVAILABLE;
    case ERR_CORRUPT: return EXIT_DAMAGED;
    case ERR_DRIFT:
    case ERR_MISMATCH: return EXIT_DIFFERENT;
    default: return EXIT_FAILED;
    }
}
