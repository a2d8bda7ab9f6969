#include "query/result/sums.h"

#include "storage/model/sort.h"

#include <assert.h>
#include <inttypes.h>

int label_compare(struct label a, struct label b) {
    return a.value.data ? text_compare(a.value, b.value) : id_compare(a.id, b.id);
}

int sums_compare_rows(const struct sums *a, size_t i, const struct sums *b, size_t j,
                      unsigned groups) {
    int order = compare_u64(a->rows.key[0][i], b->rows.key[0][j]);
    for (unsigned g = 0; !order && g < groups; g++)
        order = label_compare(sums_label(a, g, i), sums_label(b, g, j));
    return order;
}

void sums_free(struct sums *sums) {
    free(sums->buckets.edges);
    rows_free(&sums->rows);
    for (unsigned g = 0; g < MOST_FIELDS; g++) free(sums->labels[g].items);
    arena_free(&sums->texts);
    free(sums->final);
    free(sums->runs.items);
    warnings_free(&sums->warnings);
}

struct keyed_label {
    struct label label;
    uint32_t key;
};

static int compare_keyed_labels(const void *a, const void *b) {
    return label_compare(((const struct keyed_label *)a)->label,
                         ((const struct keyed_label *)b)->label);
}

/* `new_keys` is zeroed, and it and `used` have room for every label. */
static void renumber_labels(struct sums *sums, unsigned group, uint32_t *new_keys,
                            struct keyed_label *used) {
    struct label *labels = sums->labels[group].items;
    uint32_t *keys = sums->rows.key[1 + group], used_count = 0, kept = 0;
    for (size_t row = 0; row < sums->rows.count; row++) new_keys[keys[row]] = 1;
    for (uint32_t key = 0; key < sums->labels[group].count; key++)
        if (new_keys[key])
            used[used_count++] = (struct keyed_label){.label = labels[key], .key = key};
    qsort(used, used_count, sizeof *used, compare_keyed_labels);
    for (uint32_t i = 0; i < used_count; i++) {
        if (!kept || label_compare(labels[kept - 1], used[i].label) != 0)
            labels[kept++] = used[i].label;
        new_keys[used[i].key] = kept - 1;
    }
    sums->labels[group].count = kept;
    bool changes = false;
    for (uint32_t i = 0; i < used_count; i++) changes |= new_keys[used[i].key] != used[i].key;
    for (size_t row = 0; changes && row < sums->rows.count; row++) keys[row] = new_keys[keys[row]];
}

bool sums_sort_labels(struct sums *sums, struct error *err) {
    bool ok = true;
    for (unsigned g = 0; ok && 1 + g < sums->rows.keys; g++) {
        uint32_t *new_keys = allocate(sums->labels[g].count, sizeof *new_keys, err);
        struct keyed_label *used = allocate_raw(sums->labels[g].count, sizeof *used, err);
        ok = new_keys && used;
        if (ok) renumber_labels(sums, g, new_keys, used);
        free(new_keys);
        free(used);
    }
    return ok;
}

/* Whether each row is below the next, as a scan's mostly are (bench: big_account_by_minute). */
VECTORISED static bool rows_ascend(const struct rows *rows) {
    enum { STEP = 256 };
    for (size_t first = 1; first < rows->count; first += STEP) {
        const size_t count = min_u64(rows->count - first, STEP);
        uint32_t is_above[STEP] = {0}, all = 1;
        for (unsigned k = rows->keys; k-- > 0;) {
            const uint32_t *keys = rows->key[k] + first, *before = keys - 1;
            for (size_t i = 0; i < count; i++)
                is_above[i] = (keys[i] > before[i]) | (is_above[i] & (keys[i] == before[i]));
        }
        for (size_t i = 0; i < count; i++) all &= is_above[i];
        if (!all) return false;
    }
    return true;
}

bool sums_combine(struct sums *sums, struct error *err) {
    struct sorter sorter = {0};
    const bool ok = rows_ascend(&sums->rows) || sort_rows(&sorter, &sums->rows, COMBINE_SUM, err);
    sorter_free(&sorter);
    return ok;
}

/* Once the labels are sorted, their indexes sort as they do. */
bool sums_sort(struct sums *sums, struct error *err) {
    return sums_sort_labels(sums, err) && sums_combine(sums, err);
}

static bool append_rows(struct sums *into, const struct sums *from, struct error *err) {
    const size_t first_row = into->rows.count;
    if (!rows_append(&into->rows, &from->rows, err)) return false;
    for (unsigned g = 0; 1 + g < into->rows.keys; g++) {
        for (size_t row = first_row; row < into->rows.count; row++)
            into->rows.key[1 + g][row] += (uint32_t)into->labels[g].count;
        for (size_t i = 0; i < from->labels[g].count; i++) {
            struct label label = from->labels[g].items[i];
            if ((label.value.data && !text_copy(&into->texts, &label.value, err)) ||
                !list_push(&into->labels[g], label, err))
                return false;
        }
    }
    return true;
}

static bool add_run_once(struct sums *sums, struct text id, struct error *err) {
    for (size_t i = 0; i < sums->runs.count; i++)
        if (text_equal(sums->runs.items[i], id)) return true;
    return text_copy(&sums->texts, &id, err) && list_push(&sums->runs, id, err);
}

bool sums_merge(struct sums *into, const struct sums *from, struct error *err) {
    assert(into->buckets.count == from->buckets.count && into->rows.keys == from->rows.keys &&
           into->rows.measures == from->rows.measures);
    into->as_of = min_i64(into->as_of, from->as_of);
    for (size_t bucket = 0; bucket < into->buckets.count; bucket++)
        into->final[bucket] &= from->final[bucket];
    for (size_t i = 0; i < from->runs.count; i++)
        if (!add_run_once(into, from->runs.items[i], err)) return false;
    return warnings_add_all(&into->warnings, &from->warnings, err) &&
           append_rows(into, from, err) && sums_sort(into, err);
}

bool sums_fill_buckets(struct sums *sums, struct error *err) {
    const size_t count = sums->buckets.count;
    struct rows sparse = sums->rows, *filled = &sums->rows;
    *filled = rows_like(&sparse);
    const bool ok = rows_reserve(filled, count, err);
    for (uint32_t bucket = 0; ok && bucket < count; bucket++)
        filled->key[0][filled->count++] = bucket;
    for (unsigned m = 0; ok && m < filled->measures; m++) {
        memset(filled->measure[m], 0, count * sizeof(uint64_t));
        for (size_t i = 0; i < sparse.count; i++)
            filled->measure[m][sparse.key[0][i]] = sparse.measure[m][i];
    }
    rows_free(&sparse);
    return ok;
}

/* As sum_add does, but the halves of the values are added apart, which vectorises. */
VECTORISED static uint64_t add_up(const uint64_t *values, uint32_t count) {
    uint64_t low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        low += values[i] & UINT32_MAX;
        high += values[i] >> 32;
    }
    return sum_add(low, min_u64(high, SUM_OVERFLOWED >> 32) << 32);
}

bool sums_add_up(struct sums *sums, struct error *err) {
    return sums_add_up_rows(sums, &sums->rows, sums->totals, err);
}

bool sums_add_up_rows(const struct sums *sums, const struct rows *rows, uint64_t *totals,
                      struct error *err) {
    for (unsigned m = 0; m < rows->measures; m++) {
        totals[m] = add_up(rows->measure[m], (uint32_t)rows->count);
        if (!sums_check_overflow(sums, m, totals[m], err)) return false;
    }
    return true;
}

bool sums_check_overflow(const struct sums *sums, unsigned measure, uint64_t sum,
                         struct error *err) {
    return sum < SUM_OVERFLOWED ||
           error_set(err, ERR_OVERFLOW, "a sum of %s is past 2^63 - 1; ask for a shorter range",
                     sums->schema->measures.items[measure].name);
}

bool too_many_rows(uint64_t limit, struct error *err) {
    return error_set(err, ERR_TOO_LARGE,
                     "the reply would have more than %" PRIu64
                     " rows; ask for a shorter range, a coarser "
                     "granularity or fewer groups, add a filter, or ask for a page",
                     limit);
}

bool erased_meanwhile(struct error *err) {
    return error_set(err, ERR_BUSY, "an account or an ad was erased meanwhile; ask again");
}
