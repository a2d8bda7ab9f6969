#include "http/auth/link.h"

static bool share_a_secret(const struct keyring *one, const struct keyring *other) {
    for (size_t i = 0; i < one->secrets.count; i++)
        for (size_t j = 0; j < other->secrets.count; j++)
            if (text_equal(one->secrets.items[i], other->secrets.items[j])) return true;
    return false;
}

static bool check_apart(const struct keyring *links, const char *auth_file, struct error *err) {
    struct keyring auth = {0};
    const bool ok =
        (!auth_file || keyring_load(&auth, auth_file, err)) &&
        (!share_a_secret(links, &auth) ||
         error_set(
             err, ERR_CONFLICT,
             "clicks.secret_file and auth.secret_file have a secret in common, so whoever signs links could make an admin's token; give each its own"));
    keyring_free(&auth);
    return ok;
}

bool link_keys_check_apart(const struct link_keys *keys, const char *auth_file, struct error *err) {
    return check_apart(&keys->keyring, auth_file, err);
}

bool link_keys_load(struct link_keys *keys, const char *secret_file, const char *auth_file,
                    struct error *err) {
    struct keyring next = {0};
    const bool ok = (keyring_load(&next, secret_file, err) || error_wrap(err, "clicks")) &&
                    check_apart(&next, auth_file, err);
    if (ok) {
        pthread_rwlock_wrlock(&keys->lock);
        const struct keyring old = keys->keyring;
        keys->keyring = next;
        next = old;
        pthread_rwlock_unlock(&keys->lock);
    }
    keyring_free(&next);
    return ok;
}

void link_keys_free(struct link_keys *keys) { keyring_free(&keys->keyring); }

static bool take_scheme(struct text *url, const char *scheme) {
    const size_t size = strlen(scheme);
    if (url->size <= size || !text_is_any_case((struct text){url->data, size}, scheme))
        return false;
    *url = text_after(*url, size);
    return true;
}

/* Spaces and bytes beyond ASCII are percent-encoded, as a browser would. */
static bool read_url(struct cell cell, struct buffer *location, struct error *err) {
    struct text rest = cell.text;
    if (cell.kind != CELL_TEXT ||
        !(take_scheme(&rest, "https://") || take_scheme(&rest, "http://")) ||
        strchr("/\\?# ", rest.data[0]))
        return jwt_refuse("needs a url that starts with http:// or https:// and a host", err);
    char *out = buffer_reserve(location, 3 * cell.text.size + 1);
    if (!out) return error_nomem(err);
    for (size_t i = 0; i < cell.text.size; i++) {
        const uint8_t c = (uint8_t)cell.text.data[i];
        if (c < ' ' || c == 0x7F) return jwt_refuse("has a url with a control character", err);
        if (c > ' ' && c < 0x80) {
            *out++ = (char)c;
            continue;
        }
        *out++ = '%';
        *out++ = "0123456789ABCDEF"[c >> 4];
        *out++ = "0123456789ABCDEF"[c & 15];
    }
    *out = '\0';
    buffer_advance(location, out);
    return true;
}

static bool is_given(struct cell cell) { return cell.text.size && cell.kind != CELL_NULL; }

static bool read_instant(struct cell cell, struct instant *out) {
    return cell_is_number(cell) &&
           instant_parse(cell.text, (struct time_style){.zone = zone_utc()}, out,
                         &(struct error){0}) &&
           !out->is_date && out->seconds >= EARLIEST_START;
}

/* A link that was shown in the future would never expire. A JWT library may add an `exp` of its
 * own. */
static bool read_times(struct cell issued, struct cell expiry, int64_t now, struct link *link,
                       struct error *err) {
    if (!read_instant(issued, &link->shown))
        return jwt_refuse("needs an iat: when the ad was shown, in seconds since 1970", err);
    if (link->shown.seconds > now + HOUR_SECONDS)
        return jwt_refuse("has an iat that is more than an hour ahead of this server's clock", err);
    struct instant end = {.seconds = INT64_MAX};
    if (is_given(expiry) && !read_instant(expiry, &end))
        return jwt_refuse("has an exp that is not in seconds since 1970", err);
    link->is_expired = now - link->shown.seconds > DAY_SECONDS || end.seconds <= now;
    return true;
}

bool link_verify(struct link_keys *keys, struct text token, int64_t now, struct link *link,
                 struct error *err) {
    if (token.size > LONGEST_LINK_TOKEN)
        return error_set(err, ERR_INVALID, "the token is longer than 16 KiB");
    struct cell id = {0}, ad = {0}, url = {0}, issued = {0}, expiry = {0};
    const struct jwt_member members[] = {
        {"id", &id}, {"ad", &ad}, {"url", &url}, {"iat", &issued}, {"exp", &expiry}};
    pthread_rwlock_rdlock(&keys->lock);
    bool ok = jwt_read(&keys->keyring, token, members, COUNT_OF(members), &link->claims, err);
    pthread_rwlock_unlock(&keys->lock);
    ok = ok && ((is_given(id) && is_given(ad)) || jwt_refuse("needs an id and an ad", err)) &&
         read_url(url, &link->location, err) && read_times(issued, expiry, now, link, err);
    if (!ok && err->code == ERR_UNAUTHORIZED) err->code = ERR_INVALID;
    return ok;
}

void link_free(struct link *link) {
    jwt_part_free(&link->claims);
    buffer_free(&link->location);
}
