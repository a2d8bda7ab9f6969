/* The store's current state, and the only two ways to get to the next one: versions_publish for
 * what the log has made durable, and versions_commit for everything else. It owns the manifest, the
 * catalog and the current snapshot, as a version set does in LevelDB.
 *
 * Safe from any thread. A change may remove only what its job has claimed (claims.h). */
#pragma once

#include "storage/durable/catalog_file.h"
#include "storage/durable/control_file.h"
#include "storage/durable/manifest.h"

#include <pthread.h>

struct versions {
    /* Fixed once it is open. */
    struct fs *fs;
    const char *directory;
    struct control_state found; /* what the last process left in the control file */
    struct schema schema;
    bool schema_has_changed;    /* the config has changed it, and the manifest doesn't say so yet */
    unsigned stored_dimensions; /* how many the manifest had */
    struct catalog *catalog;
    struct segment_files *files;
    void (*on_commit)(void *context); /* may be NULL; no lock of ours is held */
    void *context;

    struct control_file control;
    _Atomic int64_t retention_time; /* the next commit saves it */

    pthread_mutex_t commit_lock; /* held while the disk is written; guards what follows */
    struct journal manifest;
    struct catalog_file catalog_file;
    struct stamp stamp;
    struct log_start log_start;
    struct buffer checkpoints; /* as of the last flush */
    /* The manifest's size when it last held just one record, less the inline segments since gone.
     */
    uint64_t rewritten_bytes;

    pthread_mutex_t publish_lock;  /* held while the next snapshot is made */
    pthread_mutex_t snapshot_lock; /* held only to swap or count a pointer, so readers never wait */
    struct snapshot *snapshot;
    atomic_bool halted; /* memory is behind the disk, so nothing more may be written */
};

/* Makes the directory if need be, and keeps other processes out until `*lock` is closed. */
bool lock_data_directory(struct fs *fs, const char *directory, int *lock, struct error *err);
/* Reads the manifest and the catalog, or makes a new store if `directory` holds none. ERR_CORRUPT
 * if the manifest isn't the newest. `versions` must be zeroed, and `directory` must outlive it. The
 * caller calls versions_close even after a failure. */
bool versions_open(struct versions *versions, struct fs *fs, const char *directory,
                   const struct schema_wish *wish, struct error *err);
/* Makes the directory ready for commits: clears away unfinished files, and upgrades an older
 * format. It is apart from versions_open so that a store that is refused stays as it was found. */
bool versions_start(struct versions *versions, struct log_position log, struct error *err);
void versions_close(struct versions *versions);

/* The caller releases it. */
struct snapshot *versions_snapshot(struct versions *versions);
/* Writes all of a new data directory but its segments, as of the last flush. Those are the files of
 * `snapshot` but for its merged days. The caller releases it even after a failure. */
bool versions_copy(struct versions *versions, const char *directory, struct snapshot **snapshot,
                   struct error *err);
/* Fails once the store has halted. */
bool versions_check(struct versions *versions, struct error *err);

/* Makes a change of fresh segments visible. If the log has it, a failure must set `halted`. */
bool versions_publish(struct versions *versions, struct change *change, struct error *err);

/* What must become durable along with a change. */
struct commit_point {
    struct catalog_mark catalog; /* how much of it the change's files may refer to */
    /* For a flush, and otherwise 0: */
    struct profiles *profiles;
    uint64_t next_log; /* the first that is still needed */
    int64_t newest_minute, watermark;
    struct text checkpoints;
    /* For an erasure, with a flush in the writer's turn: the catalog is written to a new file with
     * these pseudonyms, and then gets them in memory too. */
    const struct renamings *renamings;
};

/* Makes a change durable, then visible. `point` may be NULL. */
bool versions_commit(struct versions *versions, struct change *change,
                     const struct commit_point *point, struct error *err);
/* The same, for a change of just one run; see change_set_run. */
bool versions_commit_run(struct versions *versions, struct run *before, struct run *after,
                         const struct commit_point *point, struct error *err);

/* Removes what earlier states have left behind, where that may hold an erased id or its rows: the
 * manifest's old records, old catalogs and logs, and the journals that were set aside. */
bool versions_purge(struct versions *versions, struct error *err);

/* For versions_open.c and versions_purge.c. The caller has the commit lock, or is alone. */

/* What a backup has too: all but the merged days, the log's start and the stamp. */
void versions_encode_state(const struct versions *versions, const struct snapshot *snapshot,
                           struct buffer *out);
/* Replaces the manifest with one that has the whole state in a single record. */
bool versions_rewrite_manifest(struct versions *versions, struct error *err);
