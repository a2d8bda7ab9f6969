/* The rows of one write. A parser fills the batch; the store then uses the rows up, and leaves in
 * it what was accepted and what was rejected. */
#pragma once

#include "storage/base/interner.h"
#include "storage/base/time/span_set.h"
#include "storage/model/checkpoint.h"
#include "storage/model/id.h"
#include "storage/model/profile.h"
#include "storage/model/reject.h"
#include "storage/model/rows.h"
#include "storage/model/tier.h"

enum batch_kind {
    BATCH_TOTALS, /* each row is its key's total so far; the largest counts, so repeats are safe */
    BATCH_INCREMENTS, /* each row is added to its key; only a checkpoint can keep it from repeating
                       */
};

/* The sources that may have a backlog. While one has, asOf is held back. */
enum holder { HOLDER_TOPIC, HOLDER_COUNTER, HOLDERS };

struct batch;
struct run_list;

/* What the store asks of a source of rows that can be replayed, such as a Kafka topic. A source
 * puts this first in a struct of its own. `line` is a row's row_source.line. */
struct batch_source {
    /* Says where a row came from, for the reject log. */
    void (*describe)(const struct batch_source *source, uint32_t line, struct buffer *out);
    void (*note_reject)(struct batch_source *source, uint32_t line, enum reject_code code);
    /* Sets the flag of each row that is older than a correction of its minute, and so must have no
     * effect. It is called in the writer's turn, when no correction can be committed. */
    void (*flag_superseded)(const struct batch_source *source, const struct run_list *runs,
                            const struct batch *batch, uint8_t *flags);
};

struct batch {
    const struct schema *schema;
    enum tier tier;
    enum batch_kind kind;
    /* The rows are a store's own. In a run, a null owner then stays null, and an ad that the run
     * has already keeps its owner there. A profile may be that of an ad's former account. */
    bool is_copy;
    const char *origin;           /* for the reject log, if there is no `source`: a route */
    struct batch_source *source;  /* may be NULL */
    struct checkpoint checkpoint; /* borrowed; see batch_stores_checkpoint */
    int64_t held_at[HOLDERS];     /* with the checkpoint: how far asOf may go from now on, or 0 */

    struct rows rows;
    LIST(struct profile_update) profiles; /* in place of `rows`, in a batch of profiles */
    LIST(struct row_ids) ids;
    LIST(struct row_source) sources;
    struct arena texts;                      /* for ids */
    struct interner values[MOST_DIMENSIONS]; /* a row's codes are numbers in these */
    int64_t watermark;                       /* 0 for none */

    /* What may make totals wrong though they are accepted; see ingest/totals/doubts.h. */
    /* A row's fingerprint is a hash of its ignored values, and is 0 past the list's end. */
    LIST(uint64_t) ignored_fingerprints;
    struct row_source long_window, placeholder; /* the first such row; `text` is NULL for none */
    bool has_collision;

    size_t accepted, raised, rejected, rejected_by_code[REJECT_CODES];
    size_t other_owners; /* increments that name another owner than their ad's, and count under the
                            ad's */
    size_t ads_with_no_campaign;    /* whose owners a profile has fixed so */
    uint32_t renaming_lines[2];     /* two that give one profile different names, or zeros */
    size_t superseded;              /* rows that a correction has kept out */
    struct span_set unreadable;     /* the windows of the rows that were rejected as corrupt */
    int64_t newest_minute;          /* among the stream's accepted rows */
    uint64_t risen[MOST_MEASURES];  /* the sum of the rises */
    uint64_t erased[MOST_MEASURES]; /* the sum of the rows that were rejected as erased */
    LIST(struct reject) rejects;
};

/* `schema` must outlive the batch. */
void batch_init(struct batch *batch, const struct schema *schema, enum tier tier);
void batch_free(struct batch *batch);

struct total {
    struct row_source source;
    struct row_ids ids; /* texts must be in the batch's arena */
    int64_t start;      /* of a window of the batch's tier */
    uint32_t codes[MOST_DIMENSIONS];
    uint64_t measures[MOST_MEASURES];
};

bool batch_reserve(struct batch *batch, size_t more, struct error *err);
bool batch_add(struct batch *batch, const struct total *total, struct error *err);
/* Sets the fingerprint of row `first` and of all later rows. */
bool batch_set_ignored_fingerprints(struct batch *batch, size_t first, uint64_t fingerprint,
                                    struct error *err);
static inline uint64_t batch_ignored_fingerprint(const struct batch *batch, size_t row) {
    return row < batch->ignored_fingerprints.count ? batch->ignored_fingerprints.items[row] : 0;
}
/* The texts of `ids` and `update` must be in the batch's arena. */
bool batch_add_profile(struct batch *batch, struct row_source source, const struct row_ids *ids,
                       const struct profile_update *update, struct error *err);
/* Moves the rows and rejects of `more`, whose lines count from after `lines_before`, to the end. */
bool batch_append(struct batch *batch, struct batch *more, uint32_t lines_before,
                  struct error *err);

/* Keeps the rows whose flag is 1, with their ids and sources. */
void batch_keep(struct batch *batch, const uint8_t *flags);
void batch_reject(struct batch *batch, struct row_source source, enum reject_code code,
                  const char *format, ...) PRINTF_LIKE(4);
/* Notes the ids of the row that has just been rejected. Their texts must be in the batch's arena.
 */
void batch_name_reject(struct batch *batch, struct row_source source, const struct row_ids *ids);
/* Rejects one of the batch's own rows, with its ids. The caller drops the row. */
#define batch_reject_row(batch, row, ...)                                                          \
    (batch_reject(batch, (batch)->sources.items[row], __VA_ARGS__),                                \
     batch_name_reject(batch, (batch)->sources.items[row], &(batch)->ids.items[row]))
/* Puts the rejects in order of line. */
void batch_sort_rejects(struct batch *batch);

/* How many partitions its rows lie in. Up to 64, it may count those between them too. */
bool batch_count_partitions(const struct batch *batch, size_t *count, struct error *err);

/* Rejects are logged after the commit. So a batch of totals that has any leaves its checkpoint for
 * the next write, and a crash in between only has the same rows read again. Increments can't be
 * read again, so theirs is always stored. */
static inline bool batch_stores_checkpoint(const struct batch *batch) {
    return batch->checkpoint.name.size && (!batch->rejected || batch->kind == BATCH_INCREMENTS);
}

static inline int64_t batch_start(const struct batch *batch, size_t row) {
    return window_start(batch->tier, batch->rows.key[KEY_PARTITION][row],
                        batch->rows.key[KEY_SLOT][row]);
}
