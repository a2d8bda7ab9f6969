/* Views a string that jansson has parsed as a `struct text`. */
#pragma once

#include "storage/base/text/text.h"

#include <jansson.h>

/* A jansson string's bytes, which have a terminator; empty for NULL or any other value. */
static inline struct text json_text(const json_t *value) {
    return json_is_string(value)
               ? (struct text){json_string_value(value), json_string_length(value)}
               : TEXT("");
}
