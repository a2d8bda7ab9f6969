/* How many clicks are invalid for each reason. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/interner.h"

/* Starts as {0}. */
struct reason_counts {
    struct interner names;
    LIST(uint64_t) counts;
};

/* Past a thousand reasons, new ones are counted together. */
bool reason_counts_add(struct reason_counts *reasons, struct text name, uint64_t count,
                       struct error *err);
bool reason_counts_add_all(struct reason_counts *all, const struct reason_counts *more,
                           struct error *err);
void reason_counts_free(struct reason_counts *reasons);
/* The member `reasons`: an object, in order of name. */
void json_add_reasons(struct buffer *out, const struct reason_counts *reasons);

struct reason_count {
    struct text name;
    uint64_t clicks;
};

/* All of them in order of name, in an array that the caller frees; NULL with ERR_NOMEM. */
struct reason_count *reason_counts_sort(const struct reason_counts *reasons, struct error *err);
