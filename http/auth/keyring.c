#include "http/auth/keyring.h"

#include "storage/base/fs/fs.h"

#include <stdlib.h>

static bool read_secrets(struct keyring *keyring, struct text lines, struct error *err) {
    text_skip(&lines, UTF8_BOM);
    for (unsigned number = 1; lines.data; number++) {
        struct text secret = text_trim(text_split(&lines, '\n'));
        if (!secret.size) continue;
        if (text_skip(&secret, "# "))
            return error_set(err, ERR_INVALID,
                             "line %u looks like a comment, but every line is a secret", number);
        if (secret.size < SHORTEST_SECRET)
            return error_set(err, ERR_INVALID,
                             "the secret on line %u is shorter than %d bytes; make one with: "
                             "openssl rand -hex 32",
                             number, SHORTEST_SECRET);
        if (!text_copy(&keyring->texts, &secret, err) ||
            !list_push(&keyring->secrets, secret, err) ||
            !list_push(&keyring->keys, hmac_key_of(secret), err))
            return false;
    }
    return keyring->secrets.count || error_set(err, ERR_INVALID, "it holds no secret");
}

bool keyring_load(struct keyring *keyring, const char *path, struct error *err) {
    struct keyring next = {0};
    struct text bytes;
    bool ok = fs_map(fs_system(), path, &bytes, err);
    if (ok) {
        ok = read_secrets(&next, bytes, err) || error_wrap(err, "%s", path);
        fs_system()->unmap(fs_system(), bytes);
    }
    keyring_free(ok ? keyring : &next);
    if (ok) *keyring = next;
    if (!ok) err->code = ERR_INVALID;
    return ok || error_wrap(err, "the secret file");
}

void keyring_free(struct keyring *keyring) {
    free(keyring->secrets.items);
    free(keyring->keys.items);
    arena_free(&keyring->texts);
}
