#include "query/result/result.h"

#include "storage/model/sort.h"

/* Turns the keys of one of a query's groups into labels. */
struct labeller {
    const struct scan *scan;
    const struct catalog *catalog;
    unsigned field;
};

static struct label label_of(const struct labeller *labeller, uint32_t key) {
    if (field_is_id(labeller->field))
        return (struct label){.id = catalog_id(labeller->catalog, labeller->field, key)};
    return (struct label){
        .value = labeller->scan->numberings[labeller->field - ID_KINDS].values.texts.items[key]};
}

static int compare_labels(struct label a, struct label b) {
    return a.value.data ? text_compare(a.value, b.value) : id_compare(a.id, b.id);
}

struct keyed_label {
    struct label label;
    uint32_t place; /* among the distinct keys */
};

static int compare_keyed_labels(const void *a, const void *b) {
    return compare_labels(((const struct keyed_label *)a)->label,
                          ((const struct keyed_label *)b)->label);
}

static uint32_t place_of(const uint32_t *sorted, size_t count, uint32_t key) {
    size_t low = 0;
    for (; count > 1; count -= count / 2) low += sorted[low + count / 2] <= key ? count / 2 : 0;
    return (uint32_t)low;
}

static bool label_keys(struct result *result, const struct labeller *labeller, unsigned group,
                       const struct rows *distinct, struct error *err) {
    const size_t count = distinct->count;
    struct keyed_label *sorted = allocate_raw(count, sizeof *sorted, err);
    uint32_t *ranks = allocate_raw(count, sizeof *ranks, err);
    struct label *labels = result->labels[group] = allocate_raw(count, sizeof *labels, err);
    bool ok = sorted && ranks && labels;
    result->label_counts[group] = count;
    for (uint32_t i = 0; ok && i < count; i++)
        sorted[i] = (struct keyed_label){label_of(labeller, distinct->key[0][i]), i};
    if (ok) qsort(sorted, count, sizeof *sorted, compare_keyed_labels);
    for (uint32_t rank = 0; ok && rank < count; rank++) {
        ranks[sorted[rank].place] = rank;
        labels[rank] = sorted[rank].label;
        ok = !labels[rank].value.data || text_copy(&result->texts, &labels[rank].value, err);
    }
    uint32_t *keys = result->rows.key[1 + group];
    for (size_t i = 0; ok && i < result->rows.count; i++)
        keys[i] = ranks[place_of(distinct->key[0], count, keys[i])];
    free(sorted);
    free(ranks);
    return ok;
}

/* Replaces each key by the index of its label. Labels are sorted, so the indexes sort as they
 * do. */
static bool label_groups(struct result *result, struct labeller labeller, struct sorter *sorter,
                         struct error *err) {
    const struct query *query = labeller.scan->query;
    struct rows distinct = {.keys = 1};
    bool ok = true;
    for (unsigned g = 0; ok && g < query->group_count; g++) {
        const struct rows column = {
            .keys = 1, .count = result->rows.count, .key = {result->rows.key[1 + g]}};
        labeller.field = query->groups[g];
        distinct.count = 0;
        ok = rows_append(&distinct, &column, err) &&
             sort_rows(sorter, &distinct, COMBINE_SUM, err) &&
             label_keys(result, &labeller, g, &distinct, err);
    }
    rows_free(&distinct);
    return ok;
}

/* The best groups so far, as a heap with the worst at its root. */
struct ranking {
    struct labeller labeller;
    const uint32_t *keys;
    const uint64_t *scores;
    uint32_t *heap;
    size_t size;
};

static bool ranks_below(const struct ranking *ranking, uint32_t a, uint32_t b) {
    if (ranking->scores[a] != ranking->scores[b]) return ranking->scores[a] < ranking->scores[b];
    return compare_labels(label_of(&ranking->labeller, ranking->keys[a]),
                          label_of(&ranking->labeller, ranking->keys[b])) > 0;
}

static void replace_worst(struct ranking *ranking, uint32_t group) {
    uint32_t *heap = ranking->heap;
    size_t place = 0;
    for (size_t child = 1; child < ranking->size; place = child, child = 2 * child + 1) {
        child += child + 1 < ranking->size && ranks_below(ranking, heap[child + 1], heap[child]);
        if (!ranks_below(ranking, heap[child], group)) break;
        heap[place] = heap[child];
    }
    heap[place] = group;
}

static void insert(struct ranking *ranking, uint32_t group) {
    size_t place = ranking->size++;
    for (; place > 0 && ranks_below(ranking, group, ranking->heap[(place - 1) / 2]);
         place = (place - 1) / 2)
        ranking->heap[place] = ranking->heap[(place - 1) / 2];
    ranking->heap[place] = group;
}

static bool take_top(struct rows *out, const struct rows *groups, struct labeller labeller,
                     struct error *err) {
    const struct query *query = labeller.scan->query;
    labeller.field = query->groups[0];
    struct ranking ranking = {labeller, groups->key[1], groups->measure[query->sort_measure],
                              allocate_raw(query->top_size, sizeof(uint32_t), err), 0};
    bool ok = ranking.heap && rows_reserve(out, query->top_size, err);
    for (uint32_t group = 0; ok && group < groups->count; group++) {
        if (!ranking.scores[group]) continue;
        if (ranking.size < query->top_size)
            insert(&ranking, group);
        else if (ranks_below(&ranking, ranking.heap[0], group))
            replace_worst(&ranking, group);
    }
    for (out->count = ranking.size; ranking.size > 0;) {
        const size_t place = --ranking.size;
        for (unsigned k = 0; k < out->keys; k++)
            out->key[k][place] = groups->key[k][ranking.heap[0]];
        for (unsigned m = 0; m < out->measures; m++)
            out->measure[m][place] = groups->measure[m][ranking.heap[0]];
        replace_worst(&ranking, ranking.heap[place]);
    }
    free(ranking.heap);
    return ok;
}

/* One row for each bucket, zeros too. */
static bool take_every_bucket(struct rows *out, const struct rows *groups, size_t bucket_count,
                              struct error *err) {
    if (!rows_reserve(out, bucket_count, err)) return false;
    out->count = bucket_count;
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++) out->key[0][bucket] = bucket;
    for (unsigned m = 0; m < out->measures; m++) {
        memset(out->measure[m], 0, bucket_count * sizeof(uint64_t));
        for (size_t i = 0; i < groups->count; i++)
            out->measure[m][groups->key[0][i]] = groups->measure[m][i];
    }
    return true;
}

/* A top list shows no totals, so only its rows must fit. */
static bool add_up(struct result *result, const struct scan *scan, struct error *err) {
    for (unsigned m = 0; m < result->rows.measures; m++) {
        uint64_t largest = 0;
        for (size_t i = 0; i < result->rows.count; i++) {
            result->totals[m] = sum_add(result->totals[m], result->rows.measure[m][i]);
            largest = max_u64(largest, result->rows.measure[m][i]);
        }
        if ((scan->query->kind == QUERY_TOP ? largest : result->totals[m]) >= SUM_OVERFLOWED)
            return error_set(err, ERR_OVERFLOW,
                             "a sum of %s is past 2^63 - 1; ask for a shorter range",
                             scan->schema->measures.items[m].name);
    }
    return true;
}

bool result_arrange(struct result *result, struct sums *sums, const struct catalog *catalog,
                    struct error *err) {
    const struct query *query = sums->scan.query;
    const struct labeller labeller = {&sums->scan, catalog, 0};
    struct rows *groups = &sums->groups.listed;
    struct sorter sorter = {0};
    bool ok;
    result->rows = rows_like(groups);
    if (query->kind == QUERY_TOP) {
        ok = take_top(&result->rows, groups, labeller, err) &&
             label_groups(result, labeller, &sorter, err);
    } else if (!query->group_count) {
        ok = take_every_bucket(&result->rows, groups, result->buckets.count, err);
    } else {
        result->rows = *groups;
        *groups = rows_like(groups);
        ok = label_groups(result, labeller, &sorter, err) &&
             sort_rows(&sorter, &result->rows, COMBINE_SUM, err);
    }
    sorter_free(&sorter);
    return ok && add_up(result, &sums->scan, err);
}

void result_free(struct result *result) {
    free(result->buckets.edges);
    free(result->final);
    free(result->runs.items);
    warnings_free(&result->warnings);
    rows_free(&result->rows);
    for (unsigned g = 0; g < MOST_FIELDS; g++) free(result->labels[g]);
    arena_free(&result->texts);
}
