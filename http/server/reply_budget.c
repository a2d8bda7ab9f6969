#include "http/server/reply_budget.h"

enum {
    MOST_SHARED_BYTES = 256 << 20,
    SMALL_REPLY_BYTES = 64 << 10, /* the limit on connections bounds these */
};

bool reply_budget_take(struct reply_budget *budget, struct text reply, struct error *err) {
    if (reply.size <= SMALL_REPLY_BYTES) return true;
    for (size_t used = budget->shared_bytes; used + reply.size <= MOST_SHARED_BYTES;)
        if (atomic_compare_exchange_weak(&budget->shared_bytes, &used, used + reply.size))
            return true;
    const char *none = NULL;
    return atomic_compare_exchange_strong(&budget->extra, &none, reply.data) ||
           error_set(err, ERR_BUSY,
                     "other clients have yet to read their large replies; try again shortly");
}

void reply_budget_return(struct reply_budget *budget, struct text reply) {
    if (reply.size <= SMALL_REPLY_BYTES) return;
    if (budget->extra == reply.data)
        budget->extra = NULL;
    else
        budget->shared_bytes -= reply.size;
}
