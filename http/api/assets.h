/* The files that are built into the program: the dashboard, and the OpenAPI description.
 * tools/embed.cmake writes the table. */
#pragma once

#include "storage/base/text/text.h"

struct asset {
    const char *name;
    struct text bytes;
};

/* Ends in {0}. */
extern const struct asset assets[];
