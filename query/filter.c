#include "query/filter.h"

struct filter *filters_add(struct filters *filters, unsigned field, bool negated,
                           struct error *err) {
    const struct filter filter = {.field = field, .negated = negated};
    return list_push(filters, filter, err) ? &filters->items[filters->count - 1] : NULL;
}

bool filters_require_id(struct filters *filters, enum id_kind kind, struct text id,
                        struct error *err) {
    if (!id_check(kind, id, err)) return false;
    struct filter *filter = filters_add(filters, kind, false, err);
    return filter && interner_add(&filter->values, id, &(uint32_t){0}, err);
}

bool filters_borrow(struct filters *filters, const struct filters *from, struct error *err) {
    for (size_t i = 0; i < from->count; i++)
        if (!list_push(filters, from->items[i], err)) return false;
    return true;
}

void filters_free(struct filters *filters) {
    for (size_t i = 0; i < filters->count; i++) interner_free(&filters->items[i].values);
    free(filters->items);
}
