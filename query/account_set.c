#include "query/account_set.h"

#include "storage/segment/format/bitmap.h"

static bool look_up_ids(const struct interner *ids, const struct catalog *catalog,
                        roaring_bitmap_t *ordinals, struct error *err) {
    struct arena texts = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < ids->texts.count; i++) {
        struct id id;
        uint32_t ordinal;
        ok = id_from_text(ids->texts.items[i], &texts, &id, err);
        if (ok && catalog_find(catalog, ID_ACCOUNT, id, &ordinal))
            roaring_bitmap_add(ordinals, ordinal);
    }
    arena_free(&texts);
    return ok;
}

/* Adds the ordinals from `first` up to `end` that are in the set, working from the shorter list. */
static bool catch_up(const struct interner *ids, const struct catalog *catalog, uint32_t first,
                     uint32_t end, roaring_bitmap_t *ordinals, struct error *err) {
    if (ids->texts.count < end - first) {
        if (!look_up_ids(ids, catalog, ordinals, err)) return false;
        first = end - 1; /* the catalog counts its newest id just before a lookup can find it */
    }
    for (uint32_t ordinal = first; ordinal < end; ordinal++) {
        char digits[U64_DIGITS];
        const struct text id = id_text(catalog_id(catalog, ID_ACCOUNT, ordinal), digits);
        if (interner_find(ids, id, &(uint32_t){0})) roaring_bitmap_add(ordinals, ordinal);
    }
    return true;
}

static void remember(struct account_set *set, const roaring_bitmap_t *ordinals, uint32_t checked) {
    roaring_bitmap_t *copy = roaring_bitmap_copy(ordinals);
    if (!copy) return;
    pthread_mutex_lock(&set->lock);
    bitmap_free(set->ordinals);
    set->ordinals = copy;
    set->checked = checked;
    pthread_mutex_unlock(&set->lock);
}

/* The lookups are made outside the lock, since an event loop may be waiting for it. */
bool account_set_ordinals(struct account_set *set, const struct catalog *catalog,
                          roaring_bitmap_t **out, struct error *err) {
    pthread_mutex_lock(&set->lock);
    roaring_bitmap_t *ordinals =
        set->ordinals ? roaring_bitmap_copy(set->ordinals) : roaring_bitmap_create();
    const uint32_t checked = set->checked;
    pthread_mutex_unlock(&set->lock);
    if (!ordinals) return error_nomem(err);

    const uint32_t count = catalog_count(catalog, ID_ACCOUNT);
    if (checked < count) {
        if (!catch_up(&set->ids, catalog, checked, count, ordinals, err)) {
            bitmap_free(ordinals);
            return false;
        }
        remember(set, ordinals, count);
    }
    *out = ordinals;
    return true;
}

void account_set_free(struct account_set *set) {
    interner_free(&set->ids);
    bitmap_free(set->ordinals);
}
