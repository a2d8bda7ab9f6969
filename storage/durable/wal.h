/* The write-ahead log: journals named log-1, log-2, ... that hold each write until it is flushed. A
 * write is logged after it is settled, as the segments of its rises, so recovery looks nothing up,
 * and a replayed total logs nothing. A record:
 *
 *   varint       1, or 2 for a write of profiles; format 1 lacks it, and its next field is neither
 *   varint × 2   the newest minute and the watermark, in seconds
 *   the checkpoints that have moved (checkpoint.h), after their varint size; in format 1, just the
 *     value of Kafka's
 *   what the catalog gained (catalog.h)
 *   for each segment: its info (segment.h), then its bytes; or else profiles (profile_record.h)
 *
 * An empty record ends a log that has a successor, so that a missing log is noticed.
 *
 * For the thread with the writer's turn, but wal_remove_before may run beside the others. */
#pragma once

#include "storage/base/fs/journal.h"
#include "storage/catalog/catalog.h"
#include "storage/durable/control_file.h"
#include "storage/snapshot/snapshot.h"

struct wal {
    struct fs *fs;
    const char *directory;
    struct catalog *catalog;
    struct control_file *control;
    struct catalog_mark logged;
    struct buffer checkpoints; /* the newest of each */
    uint64_t number;           /* of the log that takes appends, or that wal_open found damaged */
    struct journal journal;
    _Atomic uint64_t unflushed_bytes; /* of records, in all the logs; a flush lowers it */
};

/* Makes the first, empty log of a new store. */
bool wal_create(struct fs *fs, const char *directory, uint64_t number, struct error *err);
/* Whether `name` is a log's, and its number. */
bool wal_is_log_name(const char *name, uint64_t *number);

/* Replays the logs from `first` on into the catalog and `change`. ERR_CORRUPT if they end before
 * `reached`. `change` starts with the profiles as of that log. The first four fields of `wal` must
 * be set, and the checkpoints as of that log; the rest starts zeroed. */
bool wal_open(struct wal *wal, uint64_t first, struct log_position reached,
              struct segment_files *files, struct change *change, struct error *err);
static inline struct log_position wal_position(const struct wal *wal) {
    return (struct log_position){.number = wal->number, .bytes = wal->journal.size};
}
/* Whether a log is known to have all its records, though its header may be damaged. */
bool wal_is_whole(struct fs *fs, const char *directory, uint64_t number);
/* Keeps the whole records that a damaged log starts with. Unless they are all that it had, the
 * later logs are set aside. */
bool wal_salvage(struct fs *fs, const char *directory, uint64_t damaged, struct error *err);
void wal_close(struct wal *wal);

/* Durably logs the fresh segments of `change`, what the catalog has gained, and a set of
 * checkpoints. */
bool wal_append(struct wal *wal, const struct change *change, struct text checkpoints,
                struct error *err);
/* The same for sorted profiles, and what the catalog has gained. */
bool wal_append_profiles(struct wal *wal, const struct profile_edits *edits, struct error *err);
/* Starts a new log, unless the present one is empty. */
bool wal_rotate(struct wal *wal, struct error *err);
/* A log that stays is removed by the next call, so this can't fail. */
void wal_remove_before(const struct wal *wal, uint64_t number);
