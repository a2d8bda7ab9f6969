/* The flags on how files are read, which every command that reads rows or clicks has. All but
 * --partitions stand for the settings of ingest/parse/settings.h. */
#pragma once

#include "storage/base/buffer.h"
#include "tools/clickroll/cli/command.h"

enum { MOST_FIELD_FLAGS = 32 };

/* Starts as {0}. The two lists end in NULL. */
struct input_flags {
    const char *input_tz, *date_order, *ignore, *columns, *encoding, *decimal_mark;
    const char *fields[MOST_FIELD_FLAGS + 1], *sets[MOST_FIELD_FLAGS + 1];
    bool partitions;
};

/* For a table of flags. */
#define INPUT_FLAGS(flags)                                                                         \
    {"--input-tz", &(flags).input_tz, NULL}, {"--date-order", &(flags).date_order, NULL},          \
        {"--ignore", &(flags).ignore, NULL}, {"--columns", &(flags).columns, NULL},                \
        {"--encoding", &(flags).encoding, NULL}, {"--decimal-mark", &(flags).decimal_mark, NULL},  \
    {                                                                                              \
        "--partitions", NULL, &(flags).partitions                                                  \
    }
#define INPUT_FLAGS_HELP                                                                            \
    "  --field FIELD=COLUMN  read a field from that column; date+hour joins two; may be repeated\n" \
    "  --set FIELD=VALUE     the value of a field that the file lacks; may be repeated\n"           \
    "  --partitions          a folder such as country=US sets that field for its files\n"           \
    "  --columns NAME,...    the file has no header; an empty name passes over a column\n"          \
    "  --encoding NAME       such as windows-1252, for a file that isn't UTF-8 or UTF-16\n"         \
    "  --decimal-mark ,|.    how to read 1,234 and 1.234\n"                                         \
    "  --input-tz ZONE       the zone of times that name none\n"                                    \
    "  --date-order dmy|mdy  how to read 10/11/2026\n"                                              \
    "  --ignore NAME,...     fields to pass over in silence\n"

/* As flags_take, for flags that include INPUT_FLAGS. It takes --field and --set too. */
bool input_flags_take(struct input_flags *input, char **args, const struct flag *flags,
                      struct error *err);
bool input_flags_any(const struct input_flags *input);

/* Calls `apply` with each as a setting, such as field.ad. */
typedef bool setting_visit(void *context, struct text name, struct text value, struct error *err);
bool input_flags_each(const struct input_flags *input, setting_visit *apply, void *context,
                      struct error *err);
