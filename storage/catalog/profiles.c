#include "storage/catalog/profiles.h"

#include "storage/base/numbers.h"
#include "storage/base/stable_array.h"
#include "storage/model/sort.h"

#include <stdatomic.h>

_Static_assert((uint64_t)STABLE_PAGES *STABLE_PAGE_ITEMS - 1 <= LARGEST_ORDINAL,
               "a key has room for any ordinal");

enum { PAGE_ENTRIES = 256 };

/* One allocation. The folded names are one string, with a line break after each, so that a single
 * strstr searches the page (bench: reports). */
struct page {
    atomic_uint references;
    uint32_t count;
    uint32_t *byte_starts, *name_starts; /* one more than `count` */
    char *bytes, *names;
    uint64_t keys[];
};

struct profiles {
    atomic_uint references;
    LIST(struct page_link {
        uint64_t first_key;
        struct page *page;
    })
    links;
    size_t count;
    uint64_t bytes;
};

static struct profile_entry entry_at(const struct page *page, uint32_t i) {
    return (struct profile_entry){.key = page->keys[i],
                                  .bytes = text_between(page->bytes + page->byte_starts[i],
                                                        page->bytes + page->byte_starts[i + 1]),
                                  .folded_name =
                                      text_between(page->names + page->name_starts[i],
                                                   page->names + page->name_starts[i + 1] - 1)};
}

static char *put_text(char *at, struct text text) {
    return text.size ? mempcpy(at, text.data, text.size) : at;
}

static struct page *page_create(const struct profile_entry *entries, uint32_t count,
                                struct error *err) {
    size_t byte_count = 0, name_bytes = count + 1;
    for (uint32_t i = 0; i < count; i++) {
        byte_count += entries[i].bytes.size;
        name_bytes += entries[i].folded_name.size;
    }
    const size_t index_bytes = count * sizeof(uint64_t) + sizeof(uint32_t) * 2 * (count + 1);
    struct page *page = allocate_raw(1, sizeof *page + index_bytes + byte_count + name_bytes, err);
    if (!page) return NULL;
    atomic_init(&page->references, 0);
    page->count = count;
    page->byte_starts = (uint32_t *)(page->keys + count);
    page->name_starts = page->byte_starts + count + 1;
    char *bytes = page->bytes = (char *)page->keys + index_bytes;
    char *names = page->names = bytes + byte_count;
    page->byte_starts[0] = page->name_starts[0] = 0;
    for (uint32_t i = 0; i < count; i++) {
        page->keys[i] = entries[i].key;
        bytes = put_text(bytes, entries[i].bytes);
        names = put_text(names, entries[i].folded_name);
        *names++ = '\n';
        page->byte_starts[i + 1] = (uint32_t)(bytes - page->bytes);
        page->name_starts[i + 1] = (uint32_t)(names - page->names);
    }
    *names = '\0';
    return page;
}

struct profiles *profiles_hold(struct profiles *profiles) {
    if (profiles) profiles->references++;
    return profiles;
}

void profiles_release(struct profiles *profiles) {
    if (!profiles || --profiles->references > 0) return;
    for (size_t i = 0; i < profiles->links.count; i++)
        if (--profiles->links.items[i].page->references == 0) free(profiles->links.items[i].page);
    free(profiles->links.items);
    free(profiles);
}

size_t profiles_count(const struct profiles *profiles) { return profiles ? profiles->count : 0; }
uint64_t profiles_bytes(const struct profiles *profiles) { return profiles ? profiles->bytes : 0; }

static size_t page_count(const struct profiles *profiles) {
    return profiles ? profiles->links.count : 0;
}

/* NULL past the last. */
static struct page *page_at(const struct profiles *profiles, size_t number) {
    return number < page_count(profiles) ? profiles->links.items[number].page : NULL;
}

/* Editing */

void profile_edits_free(struct profile_edits *edits) {
    free(edits->list.items);
    arena_free(&edits->texts);
}

/* Leaves the last edit of each key, in order of key. */
static bool sort_edits(struct profile_edits *edits, struct error *err) {
    const struct profile_entry *items = edits->list.items;
    size_t ascending = 1;
    while (ascending < edits->list.count && items[ascending - 1].key < items[ascending].key)
        ascending++;
    if (ascending >= edits->list.count) return true;

    struct rows order = {.keys = 2, .measures = 1};
    struct sorter sorter = {0};
    bool ok = rows_reserve(&order, edits->list.count, err);
    for (; ok && order.count < edits->list.count; order.count++) {
        order.key[0][order.count] = (uint32_t)(items[order.count].key >> KEY_ORDINAL_BITS);
        order.key[1][order.count] = profile_key_ordinal(items[order.count].key);
        order.measure[0][order.count] = order.count;
    }
    ok = ok && sort_rows(&sorter, &order, COMBINE_LARGEST, err);
    sorter_free(&sorter);
    struct profile_entry *sorted = ok ? allocate_raw(order.count, sizeof *sorted, err) : NULL;
    if (sorted) {
        for (size_t i = 0; i < order.count; i++) sorted[i] = items[order.measure[0][i]];
        free(edits->list.items);
        edits->list.items = sorted;
        edits->list.count = edits->list.capacity = order.count;
    }
    rows_free(&order);
    return sorted != NULL;
}

static bool link_page(struct profiles *profiles, struct page *page, struct error *err) {
    if (!list_push(&profiles->links, ((struct page_link){page->keys[0], page}), err)) return false;
    page->references++;
    profiles->count += page->count;
    profiles->bytes += page->byte_starts[page->count] + page->name_starts[page->count];
    return true;
}

/* The pages are equally full, so that no later edit makes a tiny one. */
static bool add_pages(struct profiles *profiles, const struct profile_entry *entries, size_t count,
                      struct error *err) {
    for (size_t pages = divide_up(count, PAGE_ENTRIES); pages > 0; pages--) {
        const uint32_t taken = (uint32_t)(count / pages);
        struct page *page = page_create(entries, taken, err);
        if (!page || !link_page(profiles, page, err)) {
            free(page);
            return false;
        }
        entries += taken;
        count -= taken;
    }
    return true;
}

/* Adds the pages that `old`, which may be NULL, becomes with the edits [edit, end). */
static bool add_edited(struct profiles *profiles, const struct page *old,
                       const struct profile_entry *edit, const struct profile_entry *end,
                       struct error *err) {
    const uint32_t old_count = old ? old->count : 0;
    struct profile_entry *merged =
        allocate_raw(old_count + (size_t)(end - edit), sizeof *merged, err);
    if (!merged) return false;
    size_t count = 0;
    for (uint32_t i = 0; i < old_count || edit < end;) {
        if (i < old_count && (edit == end || old->keys[i] < edit->key)) {
            merged[count++] = entry_at(old, i++);
            continue;
        }
        i += i < old_count && old->keys[i] == edit->key;
        if (edit->bytes.data) merged[count++] = *edit;
        edit++;
    }
    const bool ok = add_pages(profiles, merged, count, err);
    free(merged);
    return ok;
}

static bool fill_edited(struct profiles *next, const struct profiles *base,
                        const struct profile_edits *edits, struct error *err) {
    const struct profile_entry *edit = edits->list.items, *const last = edit + edits->list.count;
    if (!page_count(base)) return add_edited(next, NULL, edit, last, err);
    for (size_t number = 0; number < base->links.count; number++) {
        const struct page *following = page_at(base, number + 1);
        const struct profile_entry *end = edit;
        while (end < last && (!following || end->key < following->keys[0])) end++;
        struct page *page = page_at(base, number);
        if (!(edit == end ? link_page(next, page, err) : add_edited(next, page, edit, end, err)))
            return false;
        edit = end;
    }
    return true;
}

bool profiles_apply(struct profiles **profiles, struct profile_edits *edits, struct error *err) {
    if (!edits->list.count) return true;
    struct profiles *next = allocate(1, sizeof *next, err);
    if (!next) return false;
    atomic_init(&next->references, 1);
    const bool ok = sort_edits(edits, err) && fill_edited(next, *profiles, edits, err);
    profiles_release(ok ? *profiles : next);
    if (ok) *profiles = next;
    return ok;
}

/* Reading */

/* The page that would hold `key`. */
static size_t find_page(const struct profiles *profiles, uint64_t key) {
    size_t low = 0;
    for (size_t count = page_count(profiles); count > 1; count -= count / 2)
        low += profiles->links.items[low + count / 2].first_key <= key ? count / 2 : 0;
    return low;
}

struct profile_scan profiles_scan(const struct profiles *profiles, uint64_t first_key,
                                  uint64_t last_key) {
    struct profile_scan scan = {.profiles = profiles, .last_key = last_key};
    profile_scan_skip_to(&scan, first_key);
    return scan;
}

struct profile_scan profiles_scan_accounts(const struct profiles *profiles, enum id_kind kind,
                                           uint32_t first, uint32_t last) {
    return profiles_scan(profiles, profile_key(kind, first, 0),
                         profile_key(kind, min_u32(last, LARGEST_ORDINAL), LARGEST_ORDINAL));
}

void profile_scan_skip_to(struct profile_scan *scan, uint64_t key) {
    const struct page *page = page_at(scan->profiles, scan->page);
    if (!page || (scan->index < page->count && page->keys[scan->index] >= key)) return;
    if (page->keys[page->count - 1] < key) {
        *scan = (struct profile_scan){.profiles = scan->profiles,
                                      .last_key = scan->last_key,
                                      .page = find_page(scan->profiles, key)};
        page = page_at(scan->profiles, scan->page);
    }
    for (uint32_t high = page->count; scan->index < high;) {
        const uint32_t middle = (scan->index + high) / 2;
        if (page->keys[middle] < key)
            scan->index = middle + 1;
        else
            high = middle;
    }
}

/* Moves on from the end of a page. NULL once the range is done. */
static const struct page *page_in_hand(struct profile_scan *scan) {
    const struct page *page = page_at(scan->profiles, scan->page);
    if (page && scan->index == page->count) {
        page = page_at(scan->profiles, ++scan->page);
        scan->index = 0;
    }
    return page && page->keys[scan->index] <= scan->last_key ? page : NULL;
}

bool profile_scan_next(struct profile_scan *scan, struct profile_entry *out) {
    const struct page *page = page_in_hand(scan);
    if (page) *out = entry_at(page, scan->index++);
    return page != NULL;
}

bool profile_scan_search(struct profile_scan *scan, const char *part, struct profile_entry *out) {
    for (const struct page *page; (page = page_in_hand(scan)); scan->index = page->count) {
        const char *found = strstr(page->names + page->name_starts[scan->index], part);
        if (!found) continue;
        while (scan->index + 1 < page->count &&
               page->names + page->name_starts[scan->index + 1] <= found)
            scan->index++;
        return profile_scan_next(scan, out);
    }
    return false;
}

bool profiles_find(const struct profiles *profiles, uint64_t key, struct profile_entry *out) {
    struct profile_scan scan = profiles_scan(profiles, key, key);
    return profile_scan_next(&scan, out);
}

struct profile profiles_get(const struct profiles *profiles, uint64_t key) {
    struct profile_entry entry;
    struct profile profile = {0};
    if (profiles_find(profiles, key, &entry)) profile_decode(entry.bytes, &profile);
    return profile;
}

bool profile_scan_next_changed(struct profile_scan *scan, const struct profiles *before,
                               struct profile_entry *out) {
    for (const struct page *page; (page = page_in_hand(scan));) {
        if (scan->index == 0 && page == page_at(before, find_page(before, page->keys[0]))) {
            scan->index = page->count;
            continue;
        }
        struct profile_entry old;
        *out = entry_at(page, scan->index++);
        if (!profiles_find(before, out->key, &old) || !text_equal(old.bytes, out->bytes))
            return true;
    }
    return false;
}
