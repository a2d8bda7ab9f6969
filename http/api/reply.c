#include "http/api/reply.h"

#include "storage/base/log.h"
#include "storage/base/numbers.h"
#include "storage/base/time/instant.h"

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
    case ERR_CANCELLED:
    case ERR_BUSY: return (struct public_error){503, "busy"};
    case ERR_TIMEOUT: return (struct public_error){504, "timeout"};
    case ERR_DISK_FULL: return (struct public_error){507, "disk_full"};
    default: return (struct public_error){500, "internal"};
    }
}

const char *reply_error_code(const struct error *err) { return public_error(err->code).code; }

static _Atomic uint64_t damage_errors;

uint64_t reply_damage_errors(void) { return damage_errors; }

void reply_error(struct exchange *exchange, const struct error *err) {
    const struct public_error shown = public_error(err->code);
    damage_errors += err->code == ERR_CORRUPT;
    if (shown.status == 401) exchange_add_header(exchange, "WWW-Authenticate", "Bearer");
    if (shown.status == 503) exchange_add_header(exchange, "Retry-After", "1");
    if (shown.status >= 500 && err->code != ERR_BUSY && err->code != ERR_CANCELLED)
        log_event(LOG_ERROR, "%s %.*s: %s", exchange->method, TEXT_SHOWN(exchange->path),
                  err->message);
    exchange->status = shown.status;
    exchange->content_type = JSON_TYPE;
    buffer_free(&exchange->reply);
    json_open_object(&exchange->reply, NULL);
    json_add_error(&exchange->reply, shown.code, err->message);
    json_end_line(&exchange->reply);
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

void json_add_instant(struct buffer *out, const char *name, const struct zone *zone,
                      int64_t instant) {
    json_add_text(out, name, text_of(instant_in(zone, instant).text));
}

void json_add_moment(struct buffer *out, const char *name, const struct zone *zone,
                     int64_t instant) {
    if (instant)
        json_add_instant(out, name, zone, instant);
    else
        json_add_null(out, name);
}

static void add_notice(struct buffer *out, const char *name, const char *code,
                       const char *message) {
    json_open_object(out, name);
    json_add_text(out, "code", text_of(code));
    json_add_text(out, "message", text_of(message));
    json_close_object(out);
}

void json_add_error(struct buffer *out, const char *code, const char *message) {
    add_notice(out, "error", code, message);
}

void json_add_warnings(struct buffer *out, const struct warnings *warnings) {
    unsigned written = 0;
    for (enum warning_code code = 0; code < WARNING_CODES; code++) {
        if (!warnings->messages[code]) continue;
        if (!written++) json_open_array(out, "warnings");
        add_notice(out, NULL, warning_code_name(code), warnings->messages[code]);
    }
    if (written) json_close_array(out);
}

void json_write_id(struct buffer *out, struct id id, bool as_text) {
    char digits[U64_DIGITS];
    if (id_is_number(id) && !as_text)
        json_write_exact(out, id_number(id));
    else
        json_write_text(out, id_is_null(id) ? (struct text){0} : id_text(id, digits));
}

static void add_names(struct buffer *out, const char *key, const struct column_defs *names) {
    json_open_array(out, key);
    for (unsigned i = 0; i < names->count; i++)
        json_add_text(out, NULL, text_of(names->items[i].name));
    json_close_array(out);
}

void json_add_sums(struct buffer *out, const char *name, const struct schema *schema,
                   const uint64_t *sums) {
    json_open_object(out, name);
    for (unsigned m = 0; m < schema->measures.count; m++)
        json_add_amount(out, schema->measures.items[m].name, sums[m],
                        schema->measures.items[m].decimals);
    json_close_object(out);
}

static void add_columns(struct buffer *out, const char *key, const struct column_defs *defs) {
    json_open_array(out, key);
    for (const struct column_def *def = defs->items; def < defs->items + defs->count; def++) {
        json_open_object(out, NULL);
        json_add_text(out, "name", text_of(def->name));
        if (def->kind == COLUMN_DIMENSION) {
            json_add_moment(out, "since", zone_utc(), def->since);
        } else {
            json_add_number(out, "decimals", def->decimals);
            json_key(out, "money");
            buffer_add_string(out, def->money == MONEY_YES  ? "true"
                                   : def->money == MONEY_NO ? "false"
                                                            : "null");
        }
        json_close_object(out);
    }
    json_close_array(out);
}

void json_add_schema(struct buffer *out, const struct schema *schema) {
    add_names(out, "dimensions", &schema->dimensions);
    add_names(out, "measures", &schema->measures);
    json_open_object(out, "columns");
    add_columns(out, "dimensions", &schema->dimensions);
    add_columns(out, "measures", &schema->measures);
    json_close_object(out);
}

void json_write_owner(struct buffer *out, const struct id ids[ID_KINDS]) {
    static const enum id_kind shown[] = {ID_AD, ID_ACCOUNT, ID_CAMPAIGN};
    json_open_object(out, NULL);
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        json_key(out, id_kind_name(shown[i]));
        json_write_id(out, ids[shown[i]], false);
    }
    json_close_object(out);
}
