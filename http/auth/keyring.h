/* The secrets that sign tokens: a file with one on each line. The first signs, and all verify. */
#pragma once

#include "storage/base/memory.h"
#include "storage/base/secrets.h"
#include "storage/base/text/text.h"

enum { SHORTEST_SECRET = 32 };

/* Starts as {0}. */
struct keyring {
    struct text_list secrets;
    struct arena texts;
    LIST(struct hmac_key) keys; /* one for each secret */
};

/* Replaces the secrets with the file's, or fails with ERR_INVALID and leaves them. */
bool keyring_load(struct keyring *keyring, const char *path, struct error *err);
void keyring_free(struct keyring *keyring);
