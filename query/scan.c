#include "query/scan.h"

#include "storage/base/clock.h"

enum {
    TASK_ROWS = 128 << 10,
    ROWS_PER_THREAD = 256 << 10, /* fewer aren't worth waking one */
    QUICK_BLOCKS = 1024,
    QUICK_GROUPS = 8192,
    MOST_THREADS = 64,
};

struct work {
    const struct scan_order *order;
    struct scan *scan;
    LIST(struct task) tasks;
    uint64_t rows;                        /* of the tasks' pages, wanted or not */
    uint64_t sure_rows;                   /* of the pages that lie wholly inside a key range */
    uint32_t most_codes[MOST_DIMENSIONS]; /* in any one segment */

    atomic_size_t next_task;
    atomic_uint thread_count;
    struct scanner *scanners[MOST_THREADS];
    atomic_bool failed;
    struct error error; /* of the thread that set `failed` */
};

static uint32_t rows_between(const struct table *table, uint32_t first_page, uint32_t end_page) {
    return table_first_row(table, end_page) - table_first_row(table, first_page);
}

static bool add_pages(struct work *work, const struct read *read, const struct table *table,
                      uint32_t first, uint32_t end, struct error *err) {
    work->rows += rows_between(table, first, end);
    if (end - first > 2) work->sure_rows += rows_between(table, first + 1, end - 1);
    while (first < end) {
        struct task task = {read, first, first + 1};
        while (task.end_page < end && rows_between(table, first, task.end_page) < TASK_ROWS)
            task.end_page++;
        if (!list_push(&work->tasks, task, err)) return false;
        first = task.end_page;
    }
    return true;
}

static bool add_tasks_in(struct work *work, const struct read *read, struct view *view,
                         struct error *err) {
    const struct id_filter *ids = &work->scan->ids;
    const roaring_bitmap_t *ads = NULL;
    if (ids->ads && !view_ads(view, &ads, err)) return false;
    if (ads && !roaring_bitmap_intersect(ads, ids->ads)) return true;
    uint32_t end = 0;
    for (size_t r = 0; r < ids->ranges.count; r++) {
        const uint32_t first =
            max_u32(table_find_page(&view->table, ids->ranges.items[r].first), end);
        end = max_u32(table_find_page(&view->table, ids->ranges.items[r].last) + 1, first);
        if (!add_pages(work, read, &view->table, first, end, err)) return false;
    }
    for (unsigned d = 0; d < view->table.dimensions; d++)
        work->most_codes[d] = max_u32(work->most_codes[d], view->dictionaries[d].count);
    return true;
}

static bool check_time(const struct scan_order *order, struct error *err) {
    return clock_steady_ms() <= order->deadline_ms ||
           error_set(err, ERR_TIMEOUT, "the query ran past limits.query_seconds; ask for less");
}

static bool too_slow(struct error *err) { return error_set(err, ERR_WOULD_BLOCK, "a long scan"); }

static bool make_tasks(struct work *work, struct error *err) {
    const struct scan_order *order = work->order;
    const size_t read_count = work->scan->ids.ranges.count ? order->plan->reads.count : 0;
    for (size_t i = 0; i < read_count; i++) {
        const struct read *read = &order->plan->reads.items[i];
        struct view *view;
        if (order->quick && !segment_is_warm(read->segment)) return too_slow(err);
        if (!check_time(order, err) || !segment_open(read->segment, &view, err)) return false;
        bool ok = add_tasks_in(work, read, view, err);
        segment_close(read->segment);
        if (!ok) return false;
        if (order->quick && work->sure_rows > (uint64_t)QUICK_BLOCKS * BLOCK_VALUES)
            return too_slow(err);
    }
    return true;
}

static struct group_shape shape_groups(const struct work *work) {
    const struct scan_order *order = work->order;
    const struct query *query = order->query;
    struct group_shape shape = {.keys = 1 + query->group_count,
                                .measures = order->schema->measures.count,
                                .bounds = {(uint32_t)order->bucket_count},
                                .expected_rows = work->sure_rows,
                                .most_groups = order->most_groups,
                                .allowance = order->allowance};
    for (unsigned g = 0; g < query->group_count; g++) {
        const unsigned field = query->groups[g];
        /* Segments mostly share their values; the margin is for those that they don't. */
        shape.bounds[1 + g] = field_is_id(field) ? catalog_count(order->catalog, field)
                                                 : work->most_codes[field - ID_KINDS] / 2 * 3 + 4;
    }
    return shape;
}

static bool run_tasks(struct work *work, struct scanner **scanner, struct error *err) {
    if (!scanner_create(work->scan, work->order->quick ? QUICK_BLOCKS : UINT64_MAX, scanner, err))
        return false;
    for (size_t task; !work->failed && (task = work->next_task++) < work->tasks.count;)
        if (!check_time(work->order, err) || !scanner_run(*scanner, &work->tasks.items[task], err))
            return false;
    return true;
}

static void take_part(void *context) {
    struct work *work = context;
    struct error err;
    if (!run_tasks(work, &work->scanners[work->thread_count++], &err) &&
        !atomic_exchange(&work->failed, true))
        work->error = err;
}

static bool run_threads(struct work *work, struct groups *out, struct error *err) {
    const struct scan_order *order = work->order;
    const uint64_t threads = min_u64(min_u64(work->rows / ROWS_PER_THREAD, work->tasks.count),
                                     min_u64(pool_size(order->helpers) + 1, MOST_THREADS));
    pool_share(order->helpers, order->quick || !threads ? 0 : (unsigned)threads - 1, take_part,
               work);
    if (work->failed) {
        *err = work->error;
        return false;
    }
    *out = *scanner_groups(work->scanners[0]);
    *scanner_groups(work->scanners[0]) = (struct groups){0};
    for (unsigned i = 1; i < work->thread_count; i++)
        if (!groups_merge(out, scanner_groups(work->scanners[i]), err)) return false;
    return groups_list(out, err) &&
           (!order->quick || out->listed.count <= QUICK_GROUPS || too_slow(err));
}

bool scan_run(const struct scan_order *order, struct sums *sums, struct error *err) {
    struct scan *scan = &sums->scan;
    scan->query = order->query;
    scan->schema = order->schema;
    pthread_mutex_init(&scan->values_lock, NULL);
    struct work work = {.order = order, .scan = scan};
    bool ok = id_filter_make(&scan->ids, &order->query->filters, order->catalog, err) &&
              make_tasks(&work, err);
    scan->shape = shape_groups(&work);
    ok = ok && run_threads(&work, &sums->groups, err);
    for (unsigned i = 0; i < work.thread_count; i++) scanner_free(work.scanners[i]);
    free(work.tasks.items);
    return ok;
}

void sums_free(struct sums *sums) {
    groups_free(&sums->groups);
    id_filter_free(&sums->scan.ids);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) interner_free(&sums->scan.values[d]);
}
