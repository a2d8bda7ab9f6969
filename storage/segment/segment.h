/* A segment is an immutable, sorted, columnar set of rows, like an SSTable. Its rows are rises
 * (amounts by which totals grew), so those with the same key in several segments add up. They
 * all belong to one time partition of one tier (tier.h), such as the minutes of one hour.
 *
 * `struct segment` is a reference-counted handle to one, in memory or in a file. A file is
 * mapped when it is first read, and stays open in a bounded cache (cache.h).
 *
 * A long history with few rows would need a file, a sync and a disk block for each few rows. So
 * once there are many tiny files, a new tiny segment is inline: it has a number but no file, and
 * the manifest holds its bytes (bench: sparse).
 *
 * Everything here is safe from any thread. */
#pragma once

#include "storage/model/tier.h"
#include "storage/segment/format/open_segment.h"

#define SEGMENT_DIRECTORY "segments"

/* The directory of segment files, and the cache of open ones. */
struct segment_files;

/* `fs` and `schema` must outlive it, and it must outlive its segments. */
bool segment_files_open(struct fs *fs, const char *data_directory, const struct schema *schema,
                        struct segment_files **out, struct error *err);
void segment_files_close(struct segment_files *files);
const struct schema *segment_files_schema(const struct segment_files *files);
/* Creates the file of a new segment, and gives its number. */
bool segment_files_create(struct segment_files *files, struct file *file, uint64_t *number,
                          struct error *err);
/* Whether a new segment of this size is to be inline. */
bool segment_files_would_inline(const struct segment_files *files, size_t bytes);
/* For tests, before any segment is made: how many tiny files count as many. */
void segment_files_set_many(struct segment_files *files, size_t tiny_files);
/* Makes the names of new files durable. */
bool segment_files_sync(struct segment_files *files, struct error *err);
struct path segment_files_path(const struct segment_files *files, uint64_t number);
/* Whether `name` is that of a segment's file, and its number. */
bool segment_is_file_name(const char *name, uint64_t *number);
/* New files get higher numbers than this one. For start-up. */
void segment_files_skip_number(struct segment_files *files, uint64_t number);
/* After this clock_steady_ms time, files that aren't needed are left behind, as a crash leaves
 * them. For a process that must exit soon. Only the first call counts. */
void segment_files_stop_removing_at(struct segment_files *files, int64_t deadline_ms);
bool segment_files_may_remove(const struct segment_files *files);

/* What is known of a segment without opening it. */
struct segment_info {
    uint64_t number; /* which names its file, if it has one; 0 in memory */
    enum tier tier;
    uint32_t partition;
    uint64_t slots; /* a bit for each slot that has rows */
    uint32_t rows, bytes;
    uint64_t file_checksum;
    bool is_format_1;
};

/* The fields in order, as varints, but for the checksum, which is a u64. The format has no field of
 * its own: format 2 adds 4 to the tier. */
void segment_info_encode(const struct segment_info *info, struct buffer *out);
void segment_info_decode(struct segment_info *info, struct cursor *in);

struct segment {
    struct segment_info info;
    bool is_inline;
    int64_t written_ms;  /* by clock_steady_ms, when its newest rows came; 0 if before start-up */
    uint32_t largest_ad; /* no ad of its rows has a higher ordinal */
    _Atomic int64_t shunned_until_ms; /* background work has failed on it, and tries others first */
    atomic_bool is_damaged;
    _Atomic(const void *) claimed_by; /* see storage/durable/claims.h */
};

/* Each of these gives one reference. */
bool segment_in_file(struct segment_files *files, const struct segment_info *info,
                     struct segment **out, struct error *err);
/* Copies `info->bytes` bytes. */
bool segment_inline(struct segment_files *files, const struct segment_info *info, const char *bytes,
                    struct segment **out, struct error *err);
/* Takes over `bytes`, even on failure. */
bool segment_in_memory(struct segment_files *files, const struct segment_info *info,
                       struct buffer *bytes, struct segment **out, struct error *err);
/* A synced file, or an inline segment, with the bytes of a segment in memory. */
bool segment_save(struct segment *segment, struct segment **out, struct error *err);

/* Checks every page of its file. It is for tests. */
bool segment_verify(struct segment *segment, struct error *err);
/* Checks a file, and writes a synced copy of it in another directory of segments. After a
 * failure the caller must remove whatever is there. Passes over an inline segment. */
bool segment_copy(struct segment *segment, const char *directory, struct error *err);
struct path segment_path(const struct segment *segment);
/* The bytes of a segment that is in memory or inline. */
struct text segment_bytes(const struct segment *segment);

struct segment *segment_hold(struct segment *segment);
/* Accepts NULL. */
void segment_release(struct segment *segment);
/* Whether the file is removed with the last reference. A new file is, until the manifest names
 * it. */
void segment_set_disposable(struct segment *segment, bool disposable);

/* Reading a segment:
 *
 *   if (!segment_open(segment, &opened, err)) return false;
 *   const bool ok = compute_something(opened, &result, err);
 *   return segment_close(opened, ok, err);
 *
 * A file that becomes unreadable while it is open reads as zeros, so `result` must be neither used
 * nor kept unless segment_close returns true. The caller holds its reference until then.
 *
 * On a thread that must not block (blocking.h), any of the three steps fails with ERR_WOULD_BLOCK
 * rather than open the file or wait for one of its pages. */
bool segment_open(struct segment *segment, struct open_segment **opened, struct error *err);
/* Returns `ok`, the outcome of the caller's reading, unless the file has become unreadable. Then it
 * fails with ERR_CORRUPT and sets `is_damaged`, and the next segment_open maps the file afresh. */
bool segment_close(struct open_segment *opened, bool ok, struct error *err)
    __attribute__((warn_unused_result));
/* The two halves of segment_close, for a reader that keeps a segment open across several results.
 * It confirms each result, and unpins at the end. */
bool segment_confirm(struct open_segment *opened, bool ok, struct error *err)
    __attribute__((warn_unused_result));
void segment_unpin(struct open_segment *opened);
/* Whether segment_open would find it in the cache. */
bool segment_is_warm(struct segment *segment);

struct segment_list {
    struct segment **items;
    size_t count, capacity;
};

/* Takes over the reference, even on failure. Passes over NULL. */
bool segment_list_add(struct segment_list *list, struct segment *segment, struct error *err);
/* Releases them all. */
void segment_list_free(struct segment_list *list);
