/* The settings on how one request's or one command's rows are read, on top of the config's. They
 * are named here as parameters are: input_tz, date_order, ignore, field.ad, set.account, columns,
 * encoding and decimal_mark. A command's flags stand for those. */
#pragma once

#include "ingest/parse/spelling.h"

/* Set `rules`, which it changes, and which then point into it. The rest starts zeroed. */
struct input_settings {
    struct input_rules *rules;
    LIST(struct renaming) renamings;
    LIST(struct constant) constants;
    struct text_list ignored;
    struct arena texts;
};

/* The names besides field.NAME and set.NAME, from 0 up; NULL after the last. */
const char *input_setting_name(size_t index);
bool input_setting_exists(struct text name);
/* `ignore` takes the place of the config's list. Fails with ERR_INVALID. */
bool input_settings_apply(struct input_settings *settings, struct text name, struct text value,
                          struct error *err);
void input_settings_free(struct input_settings *settings);

/* The field that a setting calls `name`, in a built-in spelling or else by a mapping, as with
 * --field time=dt and a folder dt=2026-10-14; or INPUT_UNKNOWN. */
unsigned input_setting_field(const struct input_rules *rules, struct text name);
