/* Scans JSON values in place. jansson would take ten times as long over a row, and can't keep the
 * digits of a long id; it is the oracle in this module's tests. */
#pragma once

#include "ingest/record.h"

enum { DEEPEST_NESTING = 32 };

struct json {
    const char *at, *end;
    uint32_t line;        /* of `at`, from 1 */
    const char *fault;    /* after a failure: what was wrong at `at` */
    struct arena strings; /* those that had escapes */
    bool out_of_memory;
};

static inline bool json_fail(struct json *json, const char *fault) {
    json->fault = fault;
    return false;
}

static inline void json_skip_space(struct json *json) {
    for (; json->at < json->end && is_space(*json->at); json->at++) json->line += *json->at == '\n';
}

/* Skips spaces, and then `c` if it is next. */
static inline bool json_take(struct json *json, char c) {
    json_skip_space(json);
    if (json->at == json->end || *json->at != c) return false;
    json->at++;
    return true;
}

/* Reads the value at `at`, after any spaces. An object or an array is checked, and kept as text. */
bool json_value(struct json *json, struct cell *cell);
/* Reads a member's name and the colon after it. */
bool json_name(struct json *json, struct text *name);
