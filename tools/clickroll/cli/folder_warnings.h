/* Warns of folders such as country=US whose value would be lost, since the files under them lack
 * that field. */
#pragma once

#include "tools/clickroll/cli/input_flags.h"

/* Says whether a name, such as country, is that of a field. */
typedef bool field_judge(void *context, struct text name, bool *is_field, struct error *err);

/* Prints one warning for each such name. `paths` ends in NULL. */
bool warn_of_folders(const struct input_flags *input, char **paths, field_judge *judge,
                     void *context, struct error *err);
