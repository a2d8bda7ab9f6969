#include "http/api/reply.h"

#include "storage/base/log.h"
#include "storage/base/text/escape.h"
#include "storage/base/time/instant.h"

#include <stdio.h>

struct public_error {
    int status;
    const char *code;
};

static struct public_error public_error(enum error_code code) {
    switch (code) {
    case ERR_INVALID: return (struct public_error){400, "bad_parameter"};
    case ERR_BAD_BODY: return (struct public_error){400, "bad_body"};
    case ERR_UNAUTHORIZED: return (struct public_error){401, "unauthorized"};
    case ERR_FORBIDDEN: return (struct public_error){403, "forbidden"};
    case ERR_NOT_FOUND: return (struct public_error){404, "not_found"};
    case ERR_METHOD: return (struct public_error){405, "method_not_allowed"};
    case ERR_NOT_FINAL: return (struct public_error){409, "not_final"};
    case ERR_CONFLICT: return (struct public_error){409, "conflict"};
    case ERR_MISMATCH: return (struct public_error){409, "mismatch"};
    case ERR_DRIFT: return (struct public_error){409, "drift"};
    case ERR_SUSPECT: return (struct public_error){409, "suspect"};
    case ERR_EXPIRED: return (struct public_error){410, "expired"};
    case ERR_UNAVAILABLE: return (struct public_error){422, "unavailable"};
    case ERR_BODY_TOO_LARGE: return (struct public_error){413, "too_large"};
    case ERR_TOO_LARGE: return (struct public_error){422, "too_large"};
    case ERR_NEWER:
    case ERR_CORRUPT: return (struct public_error){500, "corrupt"};
    case ERR_OVERFLOW: return (struct public_error){500, "overflow"};
    case ERR_NOMEM:
    case ERR_BUSY: return (struct public_error){503, "busy"};
    case ERR_TIMEOUT: return (struct public_error){504, "timeout"};
    case ERR_DISK_FULL: return (struct public_error){507, "disk_full"};
    default: return (struct public_error){500, "internal"};
    }
}

static _Atomic uint64_t damage_errors;

uint64_t reply_damage_errors(void) { return damage_errors; }

void reply_error(struct exchange *exchange, const struct error *err) {
    const struct public_error shown = public_error(err->code);
    damage_errors += err->code == ERR_CORRUPT;
    if (shown.status == 401) exchange_add_header(exchange, "WWW-Authenticate", "Bearer");
    if (shown.status == 503) exchange_add_header(exchange, "Retry-After", "1");
    if (shown.status >= 500 && err->code != ERR_BUSY)
        log_event(LOG_ERROR, "%s %.*s: %s", exchange->method, TEXT_SHOWN(exchange->path),
                  err->message);
    exchange->status = shown.status;
    exchange->content_type = JSON_TYPE;
    buffer_free(&exchange->reply);
    buffer_add_char(&exchange->reply, '{');
    json_add_error(&exchange->reply, shown.code, err->message);
    buffer_add_string(&exchange->reply, "}\n");
}

bool reply_warnings_header(struct exchange *exchange, const struct warnings *warnings,
                           struct error *err) {
    struct buffer codes = {0};
    for (enum warning_code code = 0; code < WARNING_CODES; code++)
        if (warnings->messages[code])
            buffer_printf(&codes, "%s%s", codes.size ? ", " : "", warning_code_name(code));
    if (codes.size) exchange_add_header(exchange, "Clickroll-Warnings", buffer_string(&codes));
    const bool ok = buffer_check(&codes, err);
    buffer_free(&codes);
    return ok;
}

void json_next(struct buffer *out) {
    if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
        buffer_add_char(out, ',');
}

void json_key(struct buffer *out, const char *name) {
    json_next(out);
    buffer_add_char(out, '"');
    buffer_add_string(out, name);
    buffer_add_string(out, "\":");
}

void json_add_number(struct buffer *out, const char *name, uint64_t value) {
    json_key(out, name);
    buffer_add_decimal(out, value);
}

void json_add_fraction(struct buffer *out, const char *name, double value) {
    char digits[32];
    for (int precision = 15; precision <= 17;
         precision++) { /* the fewest that read back the same */
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value) break;
    }
    json_key(out, name);
    buffer_add_string(out, digits);
}

void json_add_text(struct buffer *out, const char *name, struct text text) {
    json_key(out, name);
    if (text.data)
        escape_for_json(out, text);
    else
        buffer_add_string(out, "null");
}

void json_add_texts(struct buffer *out, const char *name, const struct text *texts, size_t count) {
    json_key(out, name);
    buffer_add_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        json_next(out);
        escape_for_json(out, texts[i]);
    }
    buffer_add_char(out, ']');
}

void json_add_instant(struct buffer *out, const char *name, const struct zone *zone,
                      int64_t instant) {
    json_add_text(out, name, text_of(instant_in(zone, instant).text));
}

void json_add_moment(struct buffer *out, const char *name, const struct zone *zone,
                     int64_t instant) {
    if (instant)
        json_add_instant(out, name, zone, instant);
    else
        json_add_text(out, name, (struct text){0});
}

static void write_notice(struct buffer *out, const char *code, const char *message) {
    buffer_add_char(out, '{');
    json_add_text(out, "code", text_of(code));
    json_add_text(out, "message", text_of(message));
    buffer_add_char(out, '}');
}

void json_add_error(struct buffer *out, const char *code, const char *message) {
    json_key(out, "error");
    write_notice(out, code, message);
}

void json_add_warnings(struct buffer *out, const struct warnings *warnings) {
    unsigned written = 0;
    for (enum warning_code code = 0; code < WARNING_CODES; code++) {
        if (!warnings->messages[code]) continue;
        if (!written) json_key(out, "warnings");
        buffer_add_char(out, written++ ? ',' : '[');
        write_notice(out, warning_code_name(code), warnings->messages[code]);
    }
    if (written) buffer_add_char(out, ']');
}

void json_write_id(struct buffer *out, struct id id, bool as_text) {
    char digits[U64_DIGITS];
    if (id_is_null(id))
        buffer_add_string(out, "null");
    else if (id_is_number(id) && id_number(id) < UINT64_C(1) << 53 && !as_text)
        buffer_add_decimal(out, id_number(id));
    else
        escape_for_json(out, id_text(id, digits));
}

static void add_names(struct buffer *out, const char *key, const struct column_defs *names) {
    struct text texts[MOST_DIMENSIONS];
    for (unsigned i = 0; i < names->count; i++) texts[i] = text_of(names->items[i].name);
    json_add_texts(out, key, texts, names->count);
}

void json_add_schema(struct buffer *out, const struct schema *schema) {
    add_names(out, "dimensions", &schema->dimensions);
    add_names(out, "measures", &schema->measures);
}
