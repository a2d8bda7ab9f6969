/* What the counter knows of earlier clicks: their ids, and how many each viewer has made in each
 * minute. It depends only on the click log, so after a crash it can be built again.
 *
 * When a file of the log has been counted, what it added is saved as `seen-NUMBER`, and the log's
 * file may go. That is a journal with one record, which has this for each of the log's records:
 *
 *   u32 last arrival, u32 horizon, u32 number of ids, u32 number of visits
 *   u64 × n   the fingerprints of the new ids, and then of the visits
 *
 * It ends with a u64, the first of these files that was still needed, so that its loss is noticed.
 * A visit is a viewer's first, second or later click in one minute. For one thread at a time. */
#pragma once

#include "ingest/clicks/counter/seen.h"
#include "ingest/clicks/log/click_log.h"
#include "storage/base/threads/jobs.h"

#define SEEN_KIND "CRsn"

enum decision { DECIDED_FIRST, DECIDED_REPEAT, DECIDED_OVER_RATE };

struct history_options {
    struct fs *fs;
    const char *directory; /* borrowed */
    const struct click_key *key;
    int64_t seconds;
    uint64_t bytes;      /* for the ids; the visits may take a quarter as much again */
    uint64_t per_minute; /* 0 for no limit */
};

struct history {
    struct history_options options;
    struct seen ids, visits;
    struct buffer unsaved; /* what the log's file in hand has added */
    LIST(struct prints { uint64_t id, viewer_minute; }) prints; /* of the record in hand */
};

void history_init(struct history *history, const struct history_options *options);
/* Leaves it empty, and fit for use again. */
void history_clear(struct history *history);

/* The numbers of the files that should be there. Both are 0 if there is none. */
struct saved_range {
    uint64_t first, last;
};

bool history_find_saved(struct fs *fs, const char *directory, struct saved_range *out,
                        struct error *err);
struct path history_path(const char *directory, uint64_t number);

/* It must be empty. Fails as jobs_check does, or with ERR_CORRUPT. */
bool history_load(struct history *history, struct saved_range saved, const struct jobs *jobs,
                  struct error *err);
/* Saves what that file of the log has added. */
bool history_save(struct history *history, uint64_t number, uint64_t first_needed,
                  struct error *err);
/* The first saved file that still holds something that is remembered. */
uint64_t history_first_needed(const struct history *history);

/* Remembers the clicks of a record, and appends a byte for each to `decisions`: its enum decision.
 * After a failure, the history must be cleared. */
bool history_decide(struct history *history, struct text record, uint64_t log_file,
                    struct buffer *decisions, struct error *err);
