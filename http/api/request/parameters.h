/* Splits and decodes a URL's query string. A route takes the parameters that it knows off the list,
 * and refuses the request if any is left. */
#pragma once

#include "storage/base/buffer.h"

/* A stored dimension or measure wins over a parameter, a group or a field of its name. Ours can
 * then be had with this before it. */
#define OWN_NAME_PREFIX "query."

struct parameter {
    struct text name, value;
};

/* Starts as {0}. */
struct parameters {
    LIST(struct parameter) list;
    struct arena texts;
    struct buffer asked; /* the names that the route knows, each with a terminator */
};

/* Fails with ERR_INVALID on a broken escape, an empty value or a repeated name. */
bool parameters_parse(struct parameters *parameters, struct text query_string, struct error *err);
void parameters_free(struct parameters *parameters);

/* Takes OWN_NAME_PREFIX off the names. Call this once the filters are taken. */
void parameters_strip_prefixes(struct parameters *parameters);
/* Takes a parameter off the list. `data` is NULL if it isn't there. */
struct text parameters_take(struct parameters *parameters, const char *name);

/* These fail with ERR_INVALID. The last two leave `out` alone if the parameter isn't there. */
bool parameters_take_switch(struct parameters *parameters, const char *name, bool *out,
                            struct error *err);
bool parameters_take_number(struct parameters *parameters, const char *name, uint64_t smallest,
                            uint64_t largest, uint64_t *out, struct error *err);
/* One of the words, as its index. */
bool parameters_take_word(struct parameters *parameters, const char *name, const char *const *words,
                          unsigned count, unsigned *out, struct error *err);

/* Fails with ERR_INVALID if any is left, naming it and suggesting one that the route knows. `known`
 * says what would have been accepted. */
bool parameters_check_taken(const struct parameters *parameters, const char *known,
                            struct error *err);
