#include "http/auth/token.h"

#include "http/auth/jwt.h"
#include "storage/base/numbers.h"
#include "storage/model/id.h"

#include <math.h>

static const char *const scope_names[] = {"read", "ingest", "finalize", "admin"};
enum scope scope_named(struct text name) {
    for (unsigned i = 0; i < COUNT_OF(scope_names); i++)
        if (text_is(name, scope_names[i])) return 1U << i;
    return 0;
}

const char *scope_name(enum scope scope) { return scope_names[bit_width(scope) - 1]; }

/* A number in a whole object is followed by a comma, a brace or a space, where strtod stops. */
static bool read_times(struct cell expiry, struct cell start, struct grant *grant,
                       struct error *err) {
    if (!cell_is_number(expiry) || (start.text.data && !cell_is_number(start)))
        return jwt_refuse("needs an exp; that and nbf are seconds since 1970", err);
    grant->expiry = strtod(expiry.text.data, NULL);
    grant->start = start.text.data ? strtod(start.text.data, NULL) : -INFINITY;
    return true;
}

bool grant_check_time(const struct grant *grant, int64_t now, struct error *err) {
    if (grant->expiry <= (double)now) return jwt_refuse("has expired", err);
    return grant->start < (double)now + 1 || jwt_refuse("is not valid yet", err);
}

static bool read_scopes(struct cell scope, struct grant *grant, struct error *err) {
    if (scope.text.data && scope.kind != CELL_TEXT)
        return jwt_refuse("has a scope that isn't text", err);
    for (struct text names = scope.text; names.data;)
        grant->scopes |= scope_named(text_split(&names, ' '));
    if (grant->scopes & SCOPE_ADMIN) grant->scopes = ALL_SCOPES;
    return true;
}

/* Text, or a whole number from 0 up of any size. */
static bool is_account_id(struct cell cell) {
    bool is_whole = cell_is_number(cell);
    for (size_t i = 0; i < cell.text.size; i++) is_whole &= is_digit(cell.text.data[i]);
    return (is_whole || cell.kind == CELL_TEXT) && !text_fault(cell.text, true);
}

static bool read_accounts(struct cell accounts, struct grant *grant, struct error *err) {
    static const char shape[] = "has accounts that are neither \"*\" nor a list of ids";
    grant->all_accounts = cell_is_string(accounts, "*");
    if (grant->all_accounts || accounts.kind == CELL_NULL) return true;
    struct json list = {.at = accounts.text.data, .end = accounts.text.data + accounts.text.size};
    bool ok = (accounts.kind == CELL_NESTED && json_take(&list, '[')) || jwt_refuse(shape, err);
    while (ok && !json_take(&list, ']')) {
        struct cell account;
        ok = ((json_any_value(&list, &account) && is_account_id(account)) ||
              jwt_refuse(shape, err)) &&
             interner_add(&grant->accounts.ids, account.text, &(uint32_t){0}, err);
        json_take(&list, ',');
    }
    arena_free(&list.strings);
    return ok;
}

static bool read_claims(const struct keyring *keyring, struct text token, int64_t now,
                        struct grant *grant, struct error *err) {
    struct jwt_part claims = {0};
    struct cell expiry = {0}, start = {0}, scope = {0}, accounts = {0};
    const struct jwt_member members[] = {
        {"exp", &expiry}, {"nbf", &start}, {"scope", &scope}, {"accounts", &accounts}};
    const bool ok = jwt_read(keyring, token, members, COUNT_OF(members), &claims, err) &&
                    read_times(expiry, start, grant, err) && grant_check_time(grant, now, err) &&
                    read_scopes(scope, grant, err) && read_accounts(accounts, grant, err);
    jwt_part_free(&claims);
    return ok;
}

struct grant *grant_retain(struct grant *grant) {
    grant->references++;
    return grant;
}

void grant_release(struct grant *grant) {
    if (!grant || --grant->references) return;
    buffer_free(&grant->token);
    account_set_free(&grant->accounts);
    free(grant);
}

bool token_verify(const struct keyring *keyring, struct text token, int64_t now, struct grant **out,
                  struct error *err) {
    struct grant *grant = allocate(1, sizeof *grant, err);
    if (!grant) return false;
    *grant = (struct grant){.references = 1, .accounts = ACCOUNT_SET_EMPTY};
    if (!read_claims(keyring, token, now, grant, err) || !buffer_set(&grant->token, token, err)) {
        grant_release(grant);
        return false;
    }
    *out = grant;
    return true;
}
