#include "http/auth/access.h"

#include "storage/base/time/clock.h"

#include <arpa/inet.h>
#include <strings.h>

/* The lock prefers its writer, so that a stream of new tokens can't put off a change of secrets. */
void access_init(struct access *access, struct access_options options) {
    *access = (struct access){
        .options = options,
        .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
        .everything = {.references = 1, .scopes = ALL_SCOPES, .all_accounts = true}};
    grant_cache_init(&access->grants);
}

bool access_load(struct access *access, struct error *err) {
    if (!access->options.secret_file) return true;
    struct keyring next = {0};
    if (!keyring_load(&next, access->options.secret_file, err)) return false;
    pthread_rwlock_wrlock(&access->lock);
    keyring_free(&access->keyring);
    access->keyring = next;
    grant_cache_clear(&access->grants);
    pthread_rwlock_unlock(&access->lock);
    return true;
}

void access_free(struct access *access) {
    grant_cache_clear(&access->grants);
    keyring_free(&access->keyring);
}

/* A page elsewhere can point its own name at 127.0.0.1, but its requests then bear that name. */
static bool is_loopback_host(const char *host) {
    const bool bracketed = host[0] == '[';
    char name[256] = "";
    size_t size = strcspn(host + bracketed, bracketed ? "]" : ":");
    if (size >= sizeof name) return false;
    memcpy(name, host + bracketed, size);
    struct in6_addr six;
    struct in_addr four;
    if (bracketed) return inet_pton(AF_INET6, name, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
    if (inet_pton(AF_INET, name, &four) == 1) return ntohl(four.s_addr) >> 24 == 127;
    if (size && name[size - 1] == '.') name[size - 1] = '\0';
    const char *last_dot = strrchr(name, '.');
    return strcasecmp(last_dot ? last_dot + 1 : name, "localhost") == 0;
}

static bool is_listed(const struct access *access, const char *origin) {
    const struct text_list *origins = &access->options.origins;
    for (size_t i = 0; i < origins->count; i++)
        if (text_is(origins->items[i], "*") || strcasecmp(origin, origins->items[i].data) == 0)
            return true;
    return false;
}

static bool is_own_origin(const char *origin, const char *host) {
    struct text rest = text_of(origin);
    return host && (text_skip(&rest, "http://") || text_skip(&rest, "https://")) &&
           strcasecmp(rest.data, host) == 0;
}

static bool answer_preflight(struct exchange *exchange, const char *origin, bool listed,
                             struct error *err) {
    if (!listed)
        return error_set(err, ERR_FORBIDDEN, "the origin %.200s is not in cors.origins", origin);
    exchange->status = 204;
    exchange_add_header(exchange, "Access-Control-Allow-Methods", "GET, POST, PUT, DELETE");
    exchange_add_header(exchange, "Access-Control-Allow-Headers",
                        "Authorization, Content-Type, Content-Encoding");
    exchange_add_header(exchange, "Access-Control-Max-Age", "600");
    return true;
}

bool access_screen(const struct access *access, struct exchange *exchange, bool *answered,
                   struct error *err) {
    const char *host = exchange_header(exchange, "Host"),
               *origin = exchange_header(exchange, "Origin");
    if (access->options.only_loopback_hosts && host && !is_loopback_host(host))
        return error_set(
            err, ERR_FORBIDDEN,
            "an open server answers only to localhost, not to the Host %.200s; configure "
            "auth, or pass --no-auth",
            host);
    if (access->options.origins.count) exchange_add_header(exchange, "Vary", "Origin");
    if (!origin) return true;
    const bool listed = is_listed(access, origin);
    if (listed) {
        exchange_add_header(exchange, "Access-Control-Allow-Origin", origin);
        exchange_add_header(exchange, "Access-Control-Expose-Headers",
                            "Retry-After, Clickroll-Warnings, Clickroll-Next-Page");
    }
    *answered = strcmp(exchange->method, "OPTIONS") == 0;
    if (*answered) return answer_preflight(exchange, origin, listed, err);
    return listed || access->options.secret_file || strcmp(exchange->method, "GET") == 0 ||
           is_own_origin(origin, host) ||
           error_set(err, ERR_FORBIDDEN,
                     "a page at %.200s may not write here; list it in cors.origins", origin);
}

/* The grant is cached under the keyring's lock, so that it can't outlast the secret that signed it.
 */
static bool verify_and_cache(struct access *access, struct text token, struct grant **out,
                             struct error *err) {
    pthread_rwlock_rdlock(&access->lock);
    const bool ok = token_verify(&access->keyring, token, clock_now(), out, err);
    if (ok) grant_cache_add(&access->grants, *out);
    pthread_rwlock_unlock(&access->lock);
    return ok;
}

static bool find_grant(struct access *access, struct text token, struct grant **out,
                       struct error *err) {
    struct grant *grant = grant_cache_find(&access->grants, token);
    if (!grant) return verify_and_cache(access, token, out, err);
    if (!grant_check_time(grant, clock_now(), err)) {
        grant_release(grant);
        return false;
    }
    *out = grant;
    return true;
}

bool access_identify(struct access *access, struct exchange *exchange, struct grant **out,
                     struct error *err) {
    if (!access->options.secret_file) {
        *out = grant_retain(&access->everything);
        return true;
    }
    static const char scheme[] = "Bearer ";
    const char *value = exchange_header(exchange, "Authorization");
    if (!value || strncasecmp(value, scheme, strlen(scheme)) != 0)
        return error_set(err, ERR_UNAUTHORIZED,
                         "this needs a token, as Authorization: Bearer TOKEN");
    return find_grant(access, text_trim(text_of(value + strlen(scheme))), out, err);
}

bool grant_check_scope(const struct grant *grant, unsigned scopes, struct error *err) {
    const unsigned usable = grant->scopes & scopes ? grant->scopes & scopes : scopes;
    const enum scope needed = usable & -usable;
    if (!(grant->scopes & needed))
        return error_set(err, ERR_FORBIDDEN, "this needs the scope %s", scope_name(needed));
    return needed == SCOPE_READ || grant->all_accounts ||
           error_set(err, ERR_FORBIDDEN, "the scope %s needs \"accounts\":\"*\"",
                     scope_name(needed));
}

bool grant_check_account(const struct grant *grant, struct text account, struct error *err) {
    return grant->all_accounts || interner_find(&grant->accounts.ids, account, &(uint32_t){0}) ||
           error_set(err, ERR_FORBIDDEN, "the token is not for account %.*s", TEXT_SHOWN(account));
}
