/* Reads several sorted segments as one, adding up the rows that have the same key. It streams the
 * rows, so its memory doesn't grow with their number. On the way it can drop or combine time slots,
 * move an ad to another owner, or leave out an account or an ad. For one thread at a time. */
#pragma once

#include "storage/model/ad_key.h"
#include "storage/model/rows.h"
#include "storage/segment/segment.h"

enum { DROPPED_SLOT = UINT8_MAX };

struct merger_input {
    struct segment *segment;
    uint8_t slots[MOST_SLOTS]; /* what each becomes, or DROPPED_SLOT; they must keep their order */
};

/* An ad's rows move from one key to another. */
struct key_change {
    struct ad_key from, to;
};

/* The segments and what the other pointers point at must outlive the merger; `inputs` need not. */
struct merger_options {
    const struct schema *schema;
    const struct merger_input *inputs;
    size_t count;
    const struct key_change *key_change; /* may be NULL */
    struct erased_key left_out;
};

struct merger;

/* The caller calls merger_close even after a failure. */
bool merger_open(const struct merger_options *options, struct merger **out, struct error *err);
/* Accepts NULL. */
void merger_close(struct merger *merger);

/* For each dimension, the sorted values that the rows' codes refer to. Some may have no row. */
const struct text_list *merger_values(const struct merger *merger);

/* Lends the next few thousand rows, or fewer, until the next call; the caller may change them.
 * Their partition is 0. */
bool merger_next(struct merger *merger, struct rows *rows, struct error *err);
bool merger_is_done(const struct merger *merger);
