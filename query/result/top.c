#include "query/result/top.h"

#include "storage/base/first_items.h"

struct ranking {
    const struct sums *sums;
    const uint64_t *scores;
};

static int compare_ranks(const void *left, const void *right, void *context) {
    const struct ranking *ranking = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (ranking->scores[a] != ranking->scores[b])
        return compare_u64(ranking->scores[b], ranking->scores[a]);
    return label_compare(sums_label(ranking->sums, 0, a), sums_label(ranking->sums, 0, b));
}

static bool check_rows(const struct sums *sums, struct error *err) {
    for (unsigned m = 0; m < sums->rows.measures; m++)
        for (size_t row = 0; row < sums->rows.count; row++)
            if (!sums_check_overflow(sums, m, sums->rows.measure[m][row], err)) return false;
    return true;
}

bool sums_keep_top(struct sums *sums, struct top top, struct error *err) {
    struct ranking ranking = {.sums = sums, .scores = sums->rows.measure[top.measure]};
    struct first_items best = {.wanted = top.size,
                               .item_size = sizeof(uint32_t),
                               .compare = compare_ranks,
                               .context = &ranking};
    bool ok = true;
    for (uint32_t row = 0; ok && row < sums->rows.count; row++)
        ok = !ranking.scores[row] || first_items_offer(&best, &row, err);
    first_items_sort(&best);
    ok = ok && rows_pick(&sums->rows, best.items, best.count, err);
    free(best.items);
    return ok && sums_sort_labels(sums, err) && check_rows(sums, err);
}
