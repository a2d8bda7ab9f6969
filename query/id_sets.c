#include "query/id_sets.h"

#include "storage/segment/format/bitmap.h"

static roaring_bitmap_t *find_ordinals(const struct filter *filter, const struct catalog *catalog,
                                       struct error *err) {
    roaring_bitmap_t *ordinals =
        filter->ordinals ? roaring_bitmap_copy(filter->ordinals) : roaring_bitmap_create();
    struct arena texts = {0};
    bool ok = ordinals || error_nomem(err);
    for (size_t i = 0; ok && i < filter->values.texts.count; i++) {
        const struct text value = filter->values.texts.items[i];
        struct id id = {0};
        uint32_t ordinal;
        ok = !value.size || id_from_text(value, &texts, &id, err);
        if (ok && catalog_find(catalog, filter->field, id, &ordinal))
            roaring_bitmap_add(ordinals, ordinal);
    }
    arena_free(&texts);
    if (ok) return ordinals;
    bitmap_free(ordinals);
    return NULL;
}

static bool add_filter(struct id_sets *sets, const struct filter *filter,
                       const struct catalog *catalog, struct error *err) {
    roaring_bitmap_t *ordinals = find_ordinals(filter, catalog, err);
    if (!ordinals) return false;
    roaring_bitmap_t **set = &(filter->negated ? sets->excluded : sets->required)[filter->field];
    if (!*set) {
        *set = ordinals;
        return true;
    }
    (filter->negated ? roaring_bitmap_or_inplace : roaring_bitmap_and_inplace)(*set, ordinals);
    bitmap_free(ordinals);
    return true;
}

bool id_sets_narrow(struct id_sets *sets, const struct filters *filters,
                    const struct catalog *catalog, struct error *err) {
    for (size_t i = 0; i < filters->count; i++)
        if (field_is_id(filters->items[i].field) &&
            !add_filter(sets, &filters->items[i], catalog, err))
            return false;
    return true;
}

void id_sets_free(struct id_sets *sets) {
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        bitmap_free(sets->required[kind]);
        bitmap_free(sets->excluded[kind]);
    }
}
