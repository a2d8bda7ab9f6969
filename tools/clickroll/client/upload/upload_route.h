/* Turns the flags on how files are read, and a file's folders, into the parameters of its upload.
 */
#pragma once

#include "storage/base/interner.h"
#include "tools/clickroll/cli/folder_warnings.h"
#include "tools/clickroll/client/client.h"

/* The first four must be set; the rest starts zeroed. */
struct upload_route {
    const char *path;
    const struct input_flags *input;
    bool only_checks;
    struct client *client; /* only the server knows which names are fields */

    struct buffer url;
    struct interner judged_names;
    LIST(bool) are_fields; /* for each of those */
};

/* Sets `url` for that file. */
bool upload_route_for(struct upload_route *route, const char *file, struct error *err);
field_judge upload_route_judge_field;
void upload_route_free(struct upload_route *route);
