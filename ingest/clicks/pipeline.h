/* A server's clicks, from the collector on:
 *
 *   collector ─▶ click log ─┬─▶ counter ──▶ store
 *                           └─▶ archiver ─▶ archive
 *
 * This wires them together and runs them in the background. A file of the log goes once the counter
 * and the archiver are both done with it. Safe from any thread. */
#pragma once

#include "ingest/clicks/archive/archive.h"
#include "ingest/clicks/collector.h"
#include "ingest/clicks/counter/counter.h"

#define CLICKS_DIRECTORY "clicks"
#define ARCHIVE_DIRECTORY "archive"

/* An age of 0 is no limit. */
struct pipeline_settings {
    int64_t dedup_seconds, shorten_seconds, retention_seconds;
    uint64_t dedup_bytes;
    const char *archive; /* NULL for ARCHIVE_DIRECTORY in the data directory */
    struct rule_settings rules;
};

/* What it points at must outlive the pipeline. */
struct pipeline_options {
    struct fs *fs;
    const char *directory;       /* the store's */
    struct collector *collector; /* with the store */
    struct pipeline_settings settings;
    bool reads_topics;
    struct pool *pool; /* with NULL, clicks are counted and archived only when that is asked for */
};

struct pipeline;

bool pipeline_open(const struct pipeline_options *options, struct pipeline **out,
                   struct error *err);
/* Ends the background work, after store_cancel_jobs. The pool may then be stopped. Accepts NULL. */
void pipeline_stop(struct pipeline *pipeline);
/* No call may be under way. Accepts NULL. */
void pipeline_close(struct pipeline *pipeline);

/* Saves clicks in the log. */
const struct outlet *pipeline_outlet(const struct pipeline *pipeline);
struct click_log *pipeline_log(const struct pipeline *pipeline);
struct archive *pipeline_archive(struct pipeline *pipeline);
bool pipeline_has_room(struct pipeline *pipeline);
/* The log stays bounded: this waits a few seconds for it to shrink if it is too long, and then
 * fails with ERR_BUSY. The outlet's `save` calls it; a redirect doesn't wait. */
bool pipeline_await_room(struct pipeline *pipeline, struct error *err);

/* Whether the counter is so far behind that bulk senders should be slowed to its pace, lest live
 * clicks queue behind theirs. */
bool pipeline_is_swamped(struct pipeline *pipeline);
/* Waits while it is, but only for a moment: clicks are taken in even while the counter is failing.
 */
void pipeline_pace(struct pipeline *pipeline);

/* The caller releases them. */
struct rules *pipeline_rules(struct pipeline *pipeline);
/* Reads the rules' files again. A failure leaves the rules as they were. */
bool pipeline_reload_rules(struct pipeline *pipeline, struct error *err);

/* Counts the next stretch of the log, as the background does. */
bool pipeline_count(struct pipeline *pipeline, bool *has_more, struct error *err);
/* Returns once every click that is saved so far is counted and archived. */
bool pipeline_flush(struct pipeline *pipeline, struct error *err);

/* Of the next three, one call runs at a time. */

/* Does what is due to the archive: finishes an erasure, applies retention, and shortens addresses.
 */
bool pipeline_keep_up(struct pipeline *pipeline, struct error *err);
/* As store_erase, and then takes the subject's clicks out of the log and the archive. */
bool pipeline_erase(struct pipeline *pipeline, struct subject subject, bool force,
                    struct error *err);
/* As store_back_up, with the log, and the archive if that is in the data directory. */
bool pipeline_back_up(struct pipeline *pipeline, const char *parent, struct text name,
                      uint64_t *bytes, struct error *err);

struct pipeline_status {
    struct counter_status counter;
    struct archive_status archive;
    uint64_t log_bytes;
    struct error trouble; /* ERR_NONE unless some background work is failing */
};

struct pipeline_status pipeline_status(struct pipeline *pipeline);
