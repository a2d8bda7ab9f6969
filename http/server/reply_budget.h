/* Bounds the memory of the large replies that clients have yet to read. A reply takes its share
 * before its status line is sent, so that none has to be cut off later. Safe from any thread. */
#pragma once

#include "storage/base/text/text.h"

#include <stdatomic.h>

/* Starts zeroed. */
struct reply_budget {
    atomic_size_t shared_bytes;
    _Atomic(const char *) extra; /* one reply beyond the budget, so that any size can be sent */
};

/* Fails with ERR_BUSY. A small reply always succeeds. */
bool reply_budget_take(struct reply_budget *budget, struct text reply, struct error *err);
/* `reply` must be the same bytes that were taken, and not yet freed. */
void reply_budget_return(struct reply_budget *budget, struct text reply);
