#include "query/result/top.h"

/* The best rows so far, as a heap with the worst at its root. */
struct ranking {
    const struct sums *sums;
    const uint64_t *scores;
    uint32_t *heap;
    size_t size;
};

static bool ranks_below(const struct ranking *ranking, uint32_t a, uint32_t b) {
    if (ranking->scores[a] != ranking->scores[b]) return ranking->scores[a] < ranking->scores[b];
    return label_compare(sums_label(ranking->sums, 0, a), sums_label(ranking->sums, 0, b)) > 0;
}

static void replace_worst(struct ranking *ranking, uint32_t row) {
    uint32_t *heap = ranking->heap;
    size_t place = 0;
    for (size_t child = 1; child < ranking->size; place = child, child = 2 * child + 1) {
        child += child + 1 < ranking->size && ranks_below(ranking, heap[child + 1], heap[child]);
        if (!ranks_below(ranking, heap[child], row)) break;
        heap[place] = heap[child];
    }
    heap[place] = row;
}

static void insert(struct ranking *ranking, uint32_t row) {
    size_t place = ranking->size++;
    for (; place > 0 && ranks_below(ranking, row, ranking->heap[(place - 1) / 2]);
         place = (place - 1) / 2)
        ranking->heap[place] = ranking->heap[(place - 1) / 2];
    ranking->heap[place] = row;
}

/* Empties the heap into `out`, best first. */
static void list_in_order(struct ranking *ranking, struct rows *out) {
    const struct rows *rows = &ranking->sums->rows;
    for (out->count = ranking->size; ranking->size > 0;) {
        const size_t place = --ranking->size;
        for (unsigned k = 0; k < out->keys; k++)
            out->key[k][place] = rows->key[k][ranking->heap[0]];
        for (unsigned m = 0; m < out->measures; m++)
            out->measure[m][place] = rows->measure[m][ranking->heap[0]];
        replace_worst(ranking, ranking->heap[place]);
    }
}

static bool check_rows(const struct sums *sums, struct error *err) {
    for (unsigned m = 0; m < sums->rows.measures; m++)
        for (size_t row = 0; row < sums->rows.count; row++)
            if (!sums_check_overflow(sums, m, sums->rows.measure[m][row], err)) return false;
    return true;
}

bool sums_keep_top(struct sums *sums, struct top top, struct error *err) {
    struct ranking ranking = {.sums = sums,
                              .scores = sums->rows.measure[top.measure],
                              .heap = allocate_raw(top.size, sizeof *ranking.heap, err)};
    struct rows best = rows_like(&sums->rows);
    const bool ok = ranking.heap && rows_reserve(&best, top.size, err);
    for (uint32_t row = 0; ok && row < sums->rows.count; row++) {
        if (!ranking.scores[row]) continue;
        if (ranking.size < top.size)
            insert(&ranking, row);
        else if (ranks_below(&ranking, ranking.heap[0], row))
            replace_worst(&ranking, row);
    }
    list_in_order(&ranking, &best);
    free(ranking.heap);
    rows_free(&sums->rows);
    sums->rows = best;
    return ok && sums_sort_labels(sums, err) && check_rows(sums, err);
}
