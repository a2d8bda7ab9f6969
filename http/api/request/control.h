/* Reads the small JSON bodies of the routes that change runs, move ads or administer the store.
 * They are parsed strictly, unlike rows of data: an unknown key is an error. Their numbers are as
 * exact_json.h has them. */
#pragma once

#include "http/api/route.h"

#include <jansson.h>

/* The body as an object, which the caller frees; an empty body is an empty one. `keys` ends in
 * NULL, and any other key is refused: a misspelt guard must not let a commit through. Members that
 * are null are kept. NULL on failure. Call it on a worker. */
json_t *control_read(struct call *call, const char *const *keys, struct error *err);

/* The members `from` and `to`, which are both required. `subject` is what needs them. */
bool control_range(json_t *body, const char *subject, const struct zone *zone, struct span *range,
                   struct error *err);
/* A member, or NULL if it is absent or null. */
json_t *control_get(json_t *body, const char *key);
/* A string member; `data` is NULL if it is absent or null. */
bool control_text(json_t *body, const char *key, struct text *out, struct error *err);
/* The same, but a whole number from 0 up is read as its digits. */
bool control_word(json_t *body, const char *key, char digits[U64_DIGITS], struct text *out,
                  struct error *err);
/* An id, which lives as long as `texts`; null if the member is absent or null. */
bool control_id(json_t *body, enum id_kind kind, struct arena *texts, struct id *out,
                struct error *err);
/* The member `tolerance`, a fraction. Leaves `out` alone if it is absent or null. */
bool control_tolerance(json_t *body, double *out, struct error *err);
/* False if the member is absent or null. */
bool control_switch(json_t *body, const char *key, bool *out, struct error *err);
