#include "http/auth/token.h"

#include "http/auth/jwt.h"
#include "storage/base/text/json_writer.h"
#include "storage/base/time/clock.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/node/config/config.h"

#include <stdio.h>

struct wish {
    const char *config_path, *secret_file, *scope, *accounts, *lifetime;
};

static bool write_scope(struct text names, bool *needs_all, struct buffer *out, struct error *err) {
    json_key(out, "scope");
    buffer_add_char(out, '"');
    for (const char *space = ""; names.data; space = " ") {
        const struct text name =
            text_split(&names, memchr(names.data, ',', names.size) ? ',' : ' ');
        const enum scope scope = scope_named(text_trim(name));
        if (!scope)
            return error_set(err, ERR_INVALID,
                             "--scope: \"%.*s\" is not read, ingest, finalize or admin",
                             TEXT_SHOWN(name));
        *needs_all |= scope != SCOPE_READ;
        buffer_printf(out, "%s%s", space, scope_name(scope));
    }
    buffer_add_char(out, '"');
    return true;
}

static bool write_accounts(const char *accounts, bool needs_all, struct buffer *out,
                           struct error *err) {
    if (accounts ? strcmp(accounts, "*") == 0 : needs_all) {
        json_add_text(out, "accounts", TEXT("*"));
        return true;
    }
    if (needs_all || !accounts)
        return error_set(err, ERR_INVALID, "%s",
                         needs_all
                             ? "only the scope read can be limited to some accounts"
                             : "say whose rows it may read: --accounts 42,43 or --accounts '*'");
    if (strstr(accounts, "\\,"))
        return error_set(err, ERR_INVALID, "--accounts can't name an id that has a comma");
    json_open_array(out, "accounts");
    for (struct text rest = text_of(accounts); rest.data;) {
        const struct text id = text_trim(text_split(&rest, ','));
        if (text_is(id, "*")) return error_set(err, ERR_INVALID, "--accounts: * must stand alone");
        if (!id_check(ID_ACCOUNT, id, err)) return false;
        json_add_text(out, NULL, id);
    }
    json_close_array(out);
    return true;
}

static bool write_claims(const struct wish *wish, struct buffer *out, struct error *err) {
    int64_t seconds = HOUR_SECONDS;
    if (wish->lifetime && !duration_parse(text_of(wish->lifetime), &seconds))
        return error_set(err, ERR_INVALID,
                         "--expires: \"%s\" is not a time such as 15m, 12h or 90d", wish->lifetime);
    bool needs_all = false;
    json_open_object(out, NULL);
    json_add_number(out, "exp", (uint64_t)(clock_now() + seconds));
    if (!write_scope(text_of(wish->scope ? wish->scope : "read"), &needs_all, out, err))
        return false;
    if (!write_accounts(wish->accounts, needs_all, out, err)) return false;
    json_close_object(out);
    return buffer_check(out, err);
}

static bool load_secrets(const struct wish *wish, struct keyring *keyring, struct error *err) {
    struct config config;
    bool ok = config_load(&config, wish->config_path, err);
    const char *path = wish->secret_file ? wish->secret_file : config.access.secret_file;
    ok = ok &&
         (path || error_set(err, ERR_INVALID, "give --secret-file, or a --config that has auth")) &&
         keyring_load(keyring, path, err);
    config_free(&config);
    return ok;
}

static enum exit_code token(char **args) {
    struct wish wish = {0};
    const struct flag flags[] = {
        {"--config", &wish.config_path, NULL}, {"--secret-file", &wish.secret_file, NULL},
        {"--scope", &wish.scope, NULL},        {"--accounts", &wish.accounts, NULL},
        {"--expires", &wish.lifetime, NULL},   {0}};
    struct keyring keyring = {0};
    struct buffer claims = {0}, signed_token = {0};
    struct error err;
    bool ok = flags_take(args, flags, &err) && flags_check_no_words(args, &err) &&
              write_claims(&wish, &claims, &err) && load_secrets(&wish, &keyring, &err);
    if (ok) jwt_sign(&keyring, buffer_text(&claims), &signed_token);
    ok = ok && buffer_check(&signed_token, &err);
    if (ok) puts(buffer_string(&signed_token));
    buffer_free(&claims);
    buffer_free(&signed_token);
    keyring_free(&keyring);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command token_command = {
    .name = "token",
    .summary = "make a token for a server that has auth",
    .help =
        "Usage: clickroll token (--config FILE | --secret-file FILE) [FLAGS]\n\n"
        "Prints a token, signed with the file's first secret. It needs no server.\n\n"
        "  --scope LIST     any of read (the default), ingest, finalize and admin\n"
        "  --accounts LIST  whose rows it may read, or '*'; the other scopes imply '*'\n"
        "  --expires AGE    as in 15m, 12h or 90d (default 1h)\n\n"
        "Example:\n"
        "  export CLICKROLL_TOKEN=$(clickroll token --config clickroll.json --accounts 42,43)\n",
    .run = token};
