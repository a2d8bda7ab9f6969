#include "http/api/request/control.h"

#include "http/api/request/exact_json.h"
#include "http/api/request/range.h"
#include "storage/base/time/clock.h"

enum { LARGEST_BODY_BYTES = 64 << 10 };

static bool check_keys(json_t *body, const char *const *keys, struct error *err) {
    const char *key;
    json_t *value;
    json_object_foreach(body, key, value) {
        const char *const *known = keys;
        while (*known && strcmp(*known, key) != 0) known++;
        if (*known) continue;
        struct buffer list = {0};
        for (known = keys; *known; known++)
            buffer_printf(&list, "%s%s", list.size ? ", " : "", *known);
        error_set(err, ERR_INVALID, "unknown key \"%.100s\"; the keys are %s", key,
                  list.size ? buffer_string(&list) : "none");
        buffer_free(&list);
        return false;
    }
    return true;
}

json_t *control_read(struct call *call, const char *const *keys, struct error *err) {
    struct text text;
    if (call->exchange->body_size > LARGEST_BODY_BYTES) {
        error_set(err, ERR_BODY_TOO_LARGE, "this route takes a body of up to %d bytes",
                  LARGEST_BODY_BYTES);
        return NULL;
    }
    if (!exchange_optional_body(call->exchange, &text, err)) return NULL;
    text_skip(&text, UTF8_BOM);
    if (!text_trim(text).size) text = TEXT("{}");
    json_error_t failure;
    json_t *body = exact_json_load(text, JSON_REJECT_DUPLICATES, &failure);
    if (!json_is_object(body))
        error_set(err, ERR_BAD_BODY, "the body must be a JSON object%s%s", body ? "" : ": ",
                  body ? "" : failure.text);
    else if (check_keys(body, keys, err))
        return body;
    json_decref(body);
    return NULL;
}

bool control_range(json_t *body, const char *subject, const struct zone *zone, struct span *range,
                   struct error *err) {
    char from[U64_DIGITS], to[U64_DIGITS];
    struct range_words words = {.must_be_exact = true};
    if (!control_word(body, "from", from, &words.from, err) ||
        !control_word(body, "to", to, &words.to, err))
        return false;
    if (!words.from.data || !words.to.data)
        return error_set(err, ERR_INVALID, "%s needs from and to", subject);
    return range_parse(words, zone, clock_now(), range, err);
}

json_t *control_get(json_t *body, const char *key) {
    json_t *value = json_object_get(body, key);
    return json_is_null(value) ? NULL : value;
}

bool control_text(json_t *body, const char *key, struct text *out, struct error *err) {
    json_t *value = control_get(body, key);
    *out = (struct text){json_string_value(value), json_string_length(value)};
    return !value || out->data || error_set(err, ERR_INVALID, "%s must be text", key);
}

bool control_word(json_t *body, const char *key, char digits[U64_DIGITS], struct text *out,
                  struct error *err) {
    json_t *value = control_get(body, key);
    if (!json_is_integer(value) || json_integer_value(value) < 0)
        return control_text(body, key, out, err) ||
               error_set(err, ERR_INVALID, "%s must be text, or a whole number from 0 up", key);
    *out = text_between(digits, u64_to_digits(digits, (uint64_t)json_integer_value(value)));
    return true;
}

bool control_id(json_t *body, enum id_kind kind, struct arena *texts, struct id *out,
                struct error *err) {
    char digits[U64_DIGITS];
    struct text text;
    *out = (struct id){0};
    return control_word(body, id_kind_name(kind), digits, &text, err) &&
           (!text.data || (id_check(kind, text, err) && id_from_text(text, texts, out, err)));
}

bool control_switch(json_t *body, const char *key, bool *out, struct error *err) {
    json_t *value = control_get(body, key);
    *out = json_is_true(value);
    return !value || json_is_boolean(value) ||
           error_set(err, ERR_INVALID, "%s must be true or false", key);
}

bool control_tolerance(json_t *body, double *out, struct error *err) {
    json_t *tolerance = control_get(body, "tolerance");
    if (tolerance) *out = exact_json_double(tolerance);
    return !tolerance || (*out >= 0 && *out <= 1) ||
           error_set(err, ERR_INVALID,
                     "tolerance must be a fraction from 0 to 1, such as 0.005 for half a percent");
}
