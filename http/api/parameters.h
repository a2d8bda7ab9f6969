/* Splits and decodes a URL's query string. A
 * route takes the parameters that it knows off the list, and refuses the request if any is left. */
#pragma once

#include "storage/base/text/text.h"

struct parameter {
    struct text name, value;
};

/* Starts as {0}. */
struct parameters {
    LIST(struct parameter) list;
    struct arena texts;
};

/* Fails with ERR_INVALID on a broken escape, an empty value or a repeated name. */
bool parameters_parse(struct parameters *parameters, struct text query_string, struct error *err);
void parameters_free(struct parameters *parameters);

/* A dimension wins over a parameter of its name, so a parameter may be spelled with `query.` before
 * it. Call this once the filters are taken. */
void parameters_strip_prefixes(struct parameters *parameters);
/* Takes a parameter off the list. `data` is NULL if it isn't there. */
struct text parameters_take(struct parameters *parameters, const char *name);
/* Fails with ERR_INVALID, naming one, if any is left. `known` says what would have been
 * accepted. */
bool parameters_check_taken(const struct parameters *parameters, const char *known,
                            struct error *err);
