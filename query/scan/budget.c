#include "query/scan/budget.h"

bool allowance_take(struct allowance *allowance, size_t bytes, struct error *err) {
    struct budget *budget = allowance->budget;
    const size_t own = atomic_fetch_add(&allowance->used, bytes) + bytes;
    if (atomic_fetch_add(&budget->used, bytes) + bytes <= budget->limit) return true;
    allowance_return(allowance, bytes);
    allowance->was_refused = true;
    if (own <= budget->limit)
        return error_set(
            err, ERR_BUSY,
            "other queries are using the memory that this one needs; try again shortly");
    return error_set(err, ERR_TOO_LARGE,
                     "the groups need more than %zu MiB; ask for a shorter range or fewer groups, "
                     "or add a filter",
                     budget->limit >> 20);
}

void allowance_return(struct allowance *allowance, size_t bytes) {
    allowance->used -= bytes;
    allowance->budget->used -= bytes;
}
