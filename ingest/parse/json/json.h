/* Scans JSON values in place. jansson would take ten times as long over a row, and can't keep the
 * digits of a long id; it is the oracle in this module's tests. */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/text/json_scan.h"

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
    for (; json->at < json->end && is_space(*json->at); json->at++)
        json->line += *json->at == '\n' ||
                      (*json->at == '\r' && (json->end - json->at < 2 || json->at[1] != '\n'));
}

/* Skips spaces, and then `c` if it is next. */
static inline bool json_take(struct json *json, char c) {
    json_skip_space(json);
    if (json->at == json->end || *json->at != c) return false;
    json->at++;
    return true;
}

/* Reads the value at `at`, after any spaces. An object or an array is checked, and kept as text. */
bool json_any_value(struct json *json, struct cell *cell);

static inline const char *json_find_special(const char *at, const char *end) {
    for (; end - at >= JSON_SCAN_BYTES; at += JSON_SCAN_BYTES) {
        const unsigned found = json_scan(at, false);
        if (found) return at + __builtin_ctz(found);
    }
    while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= 0x20) at++;
    return at;
}

/* Reads the digits among eight bytes that come before any other byte, and returns how many there
 * are. No branch depends on that, since the length of an id is anyone's guess (bench: ingest). */
static inline unsigned json_leading_digits(const char *at, uint64_t *value) {
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word = load_u64(at) ^ ones * '0';
    const uint64_t others = (word | (word + ones * (0x80 - 10))) & ones * 0x80;
    const unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *value = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return count;
}

/* As json_any_value, with the commonest values read inline: a string with no escape, and a whole
 * number that a comma or a brace ends (bench: ingest). */
static inline bool json_value(struct json *json, struct cell *cell) {
    enum { MOST_DIGITS = 18 };
    const char *const begin = json->at, *at;
    if (json->end - begin <= MOST_DIGITS + 1) return json_any_value(json, cell);
    if (*begin == '"') {
        at = json_find_special(begin + 1, json->end);
        if (at == json->end || *at != '"') return json_any_value(json, cell);
        *cell = (struct cell){CELL_TEXT, text_between(begin + 1, at++), 0};
    } else {
        uint64_t sum;
        for (at = begin + json_leading_digits(begin, &sum);
             is_digit(*at) && at < begin + MOST_DIGITS; at++)
            sum = 10 * sum + (uint64_t)(*at - '0');
        if (at == begin || (*at != ',' && *at != '}') || (*begin == '0' && at > begin + 1))
            return json_any_value(json, cell);
        *cell = (struct cell){CELL_INTEGER, text_between(begin, at), sum};
    }
    json->at = at;
    return true;
}

/* Reads a member's name and the colon after it. */
bool json_name(struct json *json, struct text *name);
