/* The engine's answer: a row of sums for each time bucket and group that has a measure above 0, in
 * no order. Groups are named by their ids and values, never by a store's own ordinals, so sums from
 * different stores can be merged.
 *
 * The functions here and in top.h are the steps between the engine and a reply. After one fails,
 * the sums are good only for sums_free. */
#pragma once

#include "query/spec.h"
#include "storage/base/warning.h"
#include "storage/model/rows.h"

/* What a group is called: an id, or a dimension's value. Both are empty if it is unknown. */
struct label {
    struct id id;
    struct text value;
};

/* Unknown first. Ids sort as id_compare has it, and values by their bytes. */
int label_compare(struct label a, struct label b);

/* Starts as {0}. The schema and the text of ids are borrowed from the store. */
struct sums {
    const struct schema *schema;
    struct buckets buckets;
    /* Key 0 is the bucket, and key 1 + g an index in labels[g]. A sum that is too large sticks at
     * SUM_OVERFLOWED. */
    struct rows rows;
    LIST(struct label) labels[MOST_FIELDS];
    struct arena texts;
    uint64_t totals[MOST_MEASURES]; /* set by sums_add_up */

    /* Where the rows came from. */
    bool *final;           /* by bucket: whether it was read only from committed final runs */
    struct text_list runs; /* the ids of those that were read */
    int64_t as_of;         /* how far the stream has counted; 0 if it has sent nothing */
    struct warnings warnings;
};

void sums_free(struct sums *sums);

static inline struct label sums_label(const struct sums *sums, unsigned group, size_t row) {
    return sums->labels[group].items[sums->rows.key[1 + group][row]];
}

/* Adds `from`, which answers the same spec over other rows, and leaves `into` sorted. The stores of
 * both must then outlive `into`. It is final where both are, and as of the earlier moment. Only a
 * test calls it, to prove that results could be merged across shards. */
bool sums_merge(struct sums *into, const struct sums *from, struct error *err);
/* Compares two rows by bucket, and then by their first `groups` labels. */
int sums_compare_rows(const struct sums *a, size_t i, const struct sums *b, size_t j,
                      unsigned groups);
/* Orders the rows by their keys, whatever the labels are, and adds up those that are equal. */
bool sums_combine(struct sums *sums, struct error *err);
/* Orders the rows by bucket, and then by each label. */
bool sums_sort(struct sums *sums, struct error *err);
/* Keeps only the labels that a row has, sorted and once each. The rows stay where they are. */
bool sums_sort_labels(struct sums *sums, struct error *err);
/* For sums without groups: gives every bucket a row, in order, with zeros if it had none. */
bool sums_fill_buckets(struct sums *sums, struct error *err);
/* Sets `totals`. Fails with ERR_OVERFLOW if one is past 2^63 − 1. */
bool sums_add_up(struct sums *sums, struct error *err);
/* The same for other rows with those measures. */
bool sums_add_up_rows(const struct sums *sums, const struct rows *rows, uint64_t *totals,
                      struct error *err);

/* Fails with ERR_OVERFLOW if `sum`, of that measure, is past 2^63 − 1. */
bool sums_check_overflow(const struct sums *sums, unsigned measure, uint64_t sum,
                         struct error *err);
/* For a reader of an earlier snapshot that meets a pseudonym. Fails with ERR_BUSY. */
bool erased_meanwhile(struct error *err);
/* Fails with ERR_TOO_LARGE. */
bool too_many_rows(uint64_t limit, struct error *err);
