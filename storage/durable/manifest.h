/* The manifest is a journal that names every file and holds all durable state but the log's. This
 * encodes and decodes its records. A record is one atomic commit: a list of operations, each a
 * varint and then its fields.
 *
 *   1   the schema (schema.h)
 *   2   where the log starts: varints for the fields of struct log_start, but `catalog_number`
 *   3   a segment is added: its info (segment.h), then a varint: its owner × 2, + 1 if it is
 *       folded. The owner is a run's number, 0 for the stream, or 2^48 for the merged days.
 *   4   a segment is removed: its varint number
 *   5   floors rise: a varint for each tier
 *   6   a run is added or replaced (run.h)
 *   7   a run is dropped: its varint number
 *   8   the value of Kafka's checkpoint, after its varint size; only format 1 writes it
 *   9   the stamp, which ends every record: a u64 and two varints, for its fields in order
 *   10  a range is lost: varints for its start and its end
 *   11  a range is no longer lost: the same
 *   12  a set of checkpoints (checkpoint.h), after its varint size
 *   13  an inline segment is added: as for 3, and then its bytes
 *   14  the traits of the schema's columns (schema.h)
 *   15  day edges are kept (day_edges.h): varints for the start and the end of a span of them
 *   16  day edges are dropped: the same
 *   17  what is being erased: a varint, its ordinal × 2, + 1 if it is an account; 0 for nothing
 *   18  the catalog is in the file catalog-N: a varint, N
 *
 * Format 1 has only the first eight. */
#pragma once

#include "storage/snapshot/snapshot.h"

/* Where the files end, and the log takes over. */
struct log_start {
    uint64_t number;         /* of the first log that is still needed */
    uint64_t catalog_number; /* which names its file; see catalog_file.h */
    uint64_t catalog_bytes;
    int64_t newest_minute, watermark;
};

struct stamp {
    uint64_t store_id;      /* random, and another in each backup; 0 in format 1 */
    uint64_t commits;       /* how many records the manifest has ever had */
    int64_t retention_time; /* see retention_clock.h */
};

void manifest_encode_stamp(const struct stamp *stamp, struct buffer *out);
void manifest_encode_schema(const struct schema *schema, struct buffer *out);
void manifest_encode_log_start(const struct log_start *log_start, struct buffer *out);
void manifest_encode_checkpoints(struct text checkpoints, struct buffer *out);
/* All of it but what concerns fresh segments. */
void manifest_encode_change(const struct change *change, struct buffer *out);
/* All of it but its merged days. */
void manifest_encode_snapshot(const struct snapshot *snapshot, struct buffer *out);
void manifest_encode_merged_days(const struct snapshot *snapshot, struct buffer *out);

/* The sum of the records read so far. Starts as {0}. */
struct manifest {
    struct schema schema;
    struct log_start log_start;
    struct stamp stamp;
    struct buffer checkpoints;
    struct span_set lost, day_edges;
    struct erased_key erasing;
    int64_t floors[TIER_COUNT];
    LIST(struct segment_step) segments;
    struct buffer inline_bytes;
    LIST(struct run_step) runs;
};

/* A journal visitor; `context` is the manifest. */
bool manifest_read_record(void *context, struct cursor *record, struct error *err);
/* Makes the snapshot that the records add up to. */
bool manifest_restore(struct manifest *manifest, struct segment_files *files, struct snapshot **out,
                      struct error *err);
void manifest_free(struct manifest *manifest);
