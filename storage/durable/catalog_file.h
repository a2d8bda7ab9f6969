/* The catalog's file: a journal of the ids, owners and profiles that the log no longer holds. Each
 * record is a stretch of the catalog (catalog_record.h), and then any profiles (profile_record.h).
 *
 * The file counts only as far as the manifest says, so a commit saves to it first, and then keeps
 * or drops what it saved. It is written anew, under the next number, for an erasure, and once most
 * of it is profiles that have been replaced. For the thread with the commit lock. */
#pragma once

#include "storage/base/fs/journal.h"
#include "storage/catalog/catalog.h"
#include "storage/catalog/profiles.h"

/* {0} is a closed one. */
struct catalog_file {
    struct journal journal;
    uint64_t number;
    /* What it holds. */
    struct catalog_mark mark;
    struct profiles *profiles;
    uint64_t profile_bytes; /* with those that have been replaced */
};

/* What it is to hold. */
struct catalog_contents {
    const struct catalog *catalog;
    struct catalog_mark mark;          /* at least this much */
    struct profiles *profiles;         /* NULL for no change */
    const struct renamings *renamings; /* for an erasure; otherwise NULL */
};

/* "catalog", or "catalog-N". */
struct path catalog_path(const char *directory, uint64_t number);

/* Reads the first `bytes` of a file into the empty `catalog`, and cuts off the rest. The caller
 * calls catalog_file_close even after a failure. */
bool catalog_file_open(struct catalog_file *file, struct fs *fs, const char *directory,
                       uint64_t number, uint64_t bytes, struct catalog *catalog, struct error *err);
/* Makes a file of the encoded `ids` and the profiles. The same holds for closing it. */
bool catalog_file_create(struct catalog_file *file, struct fs *fs, const char *directory,
                         struct text ids, const struct catalog_contents *contents,
                         struct error *err);
void catalog_file_close(struct catalog_file *file);

/* Makes the contents durable, and sets `next` to what `file` will be if the commit succeeds.
 * Whatever happens, the caller then calls catalog_file_settle. */
bool catalog_file_save(const struct catalog_file *file, struct catalog_contents contents,
                       struct catalog_file *next, struct error *err);
void catalog_file_settle(struct catalog_file *file, struct catalog_file *next, bool is_committed);
/* Removes the file before this one, or the unfinished one after it, if a crash has left either. */
void catalog_file_remove_others(const struct catalog_file *file);
