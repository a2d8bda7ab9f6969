#include "query/scan/tasks.h"

enum { TASK_ROWS = 128 << 10 };

/* The tasks of one table of one segment. Its pages are added in order. */
struct cutter {
    struct tasks *tasks;
    const struct read *read;
    const struct table *table;
    bool in_rollup;
    uint32_t end_page; /* of those added so far */
};

static uint32_t rows_between(const struct table *table, uint32_t first_page, uint32_t end_page) {
    return table_first_row(table, end_page) - table_first_row(table, first_page);
}

/* A range that lies within a page or two may be any part of them. It is most often one ad, or a
 * small account, so it counts as one ad of average size. */
static void add_extent(const struct cutter *cutter, struct key_range range, uint32_t first_page,
                       uint32_t end_page) {
    const struct table *table = cutter->table;
    struct extent *extent = &cutter->tasks->latest;
    const bool is_narrow = end_page - first_page <= 2 && range.last.account != UINT32_MAX;
    extent->pages += end_page - first_page;
    extent->entries +=
        is_narrow ? 1 : min_u64((uint64_t)BLOCK_VALUES * (end_page - first_page), table->entries);
    extent->rows += is_narrow ? divide_up(table->rows, table->entries)
                              : rows_between(table, first_page, end_page);
}

static bool add_range(struct cutter *cutter, struct key_range range, struct error *err) {
    const struct table *table = cutter->table;
    struct tasks *tasks = cutter->tasks;
    uint32_t first = max_u32(table_find_page(table, range.first), cutter->end_page);
    const uint32_t end = cutter->end_page = max_u32(table_find_page(table, range.last) + 1, first);
    add_extent(cutter, range, first, end);
    tasks->rows += rows_between(table, first, end);
    tasks->entries += (uint64_t)BLOCK_VALUES * (end - first);
    if (end - first > 2) tasks->sure_rows += rows_between(table, first + 1, end - 1);
    table_count_bounds(table, first, end, tasks->ranked_measure, cutter->read->slot_count,
                       tasks->pages_by_width);
    while (first < end) {
        struct task task = {cutter->read, cutter->in_rollup, first, first + 1};
        for (uint32_t step = end - first > 1 ? TASK_ROWS / BLOCK_VALUES : 0; step; step /= 2)
            if (task.end_page + step <= end &&
                rows_between(table, first, task.end_page + step) <= TASK_ROWS)
                task.end_page += step;
        if (!list_push(&tasks->list, task, err)) return false;
        first = task.end_page;
    }
    return true;
}

/* `range` is of whole accounts. Those of them that are rolled up are read from the rollup. */
static bool add_around_rollup(struct cutter *cutter, struct cutter *rollup,
                              const struct open_segment *opened, struct key_range range,
                              struct error *err) {
    for (uint32_t i = open_segment_rolled_up_below(opened, range.first.account);
         i < opened->rollup.entries; i++) {
        const uint32_t account = open_segment_rolled_up_account(opened, i);
        if (account > range.last.account) break;
        const struct ad_key key = {.account = account, .ad = account};
        if (!add_range(rollup, (struct key_range){key, key}, err)) return false;
        if (account > range.first.account &&
            !add_range(cutter,
                       (struct key_range){range.first, {account - 1, UINT32_MAX, UINT32_MAX}}, err))
            return false;
        if (account == range.last.account) return true;
        range.first = (struct ad_key){account + 1, 0, 0};
    }
    return add_range(cutter, range, err);
}

static bool add_tasks_in(struct tasks *tasks, const struct read *read, struct open_segment *opened,
                         const struct id_filter *ids, bool uses_rollups, struct error *err) {
    const roaring_bitmap_t *ads = NULL;
    if (ids->ads && !open_segment_ads(opened, &ads, err)) return false;
    if (ads && !roaring_bitmap_intersect(ads, ids->ads)) return true;
    for (unsigned d = 0; d < opened->table.dimensions; d++) {
        tasks->most_codes[d] = max_u32(tasks->most_codes[d], opened->dictionaries[d].count);
        tasks->all_codes[d] += opened->dictionaries[d].count;
    }
    struct cutter cutter = {tasks, read, &opened->table, false, 0};
    struct cutter rollup = {tasks, read, &opened->rollup, true, 0};
    for (const struct key_range *range = ids->ranges.items;
         range < ids->ranges.items + ids->ranges.count; range++)
        if (uses_rollups ? !add_around_rollup(&cutter, &rollup, opened, *range, err)
                         : !add_range(&cutter, *range, err))
            return false;
    return true;
}

bool tasks_add(struct tasks *tasks, const struct read *read, const struct id_filter *ids,
               bool uses_rollups, struct error *err) {
    struct open_segment *opened;
    tasks->latest = (struct extent){0};
    if (!segment_open(read->segment, &opened, err)) return false;
    const bool ok = add_tasks_in(tasks, read, opened, ids, uses_rollups, err);
    return segment_close(opened, ok, err);
}
