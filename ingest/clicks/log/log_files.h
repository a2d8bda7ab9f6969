/* The names of a click log's files, and its key. A file is `log-NUMBER-TOKEN`. The token is random,
 * so that what is named after the file differs from what any copy of this directory goes on to
 * write. */
#pragma once

#include "storage/base/fs/journal.h"

#define CLICK_LOG_KIND "CRcl"
#define CLICK_KEY_KIND "CRky"
#define CLICK_KEY_NAME "key"

/* A spool is a log too, with one more file; see ingest/kafka/spool.h. */
#define SPOOL_DIRECTORY "spool"
#define SPOOL_SENT_NAME "sent"
#define SPOOL_SENT_KIND "CRss"

struct log_file {
    uint64_t number, token, bytes;
};

struct log_files {
    struct log_file *items; /* in order of number */
    size_t count, capacity;
};

struct path log_file_path(const char *directory, struct log_file file);
/* The caller frees the items, even after a failure. */
bool log_files_list(struct fs *fs, const char *directory, struct log_files *out, struct error *err);

/* A secret of this node's, under which ids and viewers are hashed. */
struct click_key {
    uint64_t id_seed, rate_seed;
    char viewer_secret[32];
};

/* If there is none, it makes one up, and leaves `is_stored` false. */
bool click_key_read(struct fs *fs, const char *directory, struct click_key *key, bool *is_stored,
                    struct error *err);
bool click_key_write(struct fs *fs, const char *directory, const struct click_key *key,
                     struct error *err);
