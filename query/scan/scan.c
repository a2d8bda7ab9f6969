#include "query/scan/scan.h"

#include "query/scan/estimate.h"
#include "query/scan/labelling.h"

enum {
    ROWS_PER_THREAD = 128 << 10, /* fewer aren't worth waking one (bench: tops) */
    MOST_THREADS = 64,
    /* A large dictionary is numbered ahead, if there are rows enough and its numbers fit. */
    MANY_CODES = 4096,
    CODES_PER_ROW = 4,
    MOST_CODES_AHEAD = 64 << 20,
    /* Below this, an array with a sum for every ad stays in the cache, and one scan is quicker. */
    FEWEST_ADS_TO_SHORTLIST = 32 << 10,
    /* Ads are numbered if they are so many, and the catalog has this many times more. */
    FEWEST_ADS_TO_NUMBER = 4096,
    ORDINALS_PER_NUMBERED_AD = 4,
};

/* The tasks of a plan, and the pass over them that is under way. */
struct work {
    const struct scan_options *options;
    struct scan *scan;
    struct tasks tasks;
    struct estimate estimate; /* of those tasks */
    uint64_t left_ns;         /* of the effort's budget */

    atomic_size_t next_task;
    atomic_uint thread_count;
    struct scanner *scanners[MOST_THREADS];
    atomic_bool failed;
    struct error error; /* of the thread that set `failed` */
};

/* Frees what the threads have gathered, so that the tasks can be run again. */
static void end_pass(struct work *work) {
    for (unsigned i = 0; i < work->thread_count; i++) {
        scanner_free(work->scanners[i]);
        work->scanners[i] = NULL;
    }
    work->next_task = 0;
    work->thread_count = 0;
    work->failed = false;
}

static bool groups_by(const struct query_spec *spec, unsigned field) {
    return spec_group_of(spec, field) >= 0;
}

static bool needs_more_than_accounts(const struct query_spec *spec) {
    for (size_t i = 0; i < spec->filters.count; i++)
        if (spec->filters.items[i].field == ID_CAMPAIGN || spec->filters.items[i].field == ID_AD)
            return true;
    return groups_by(spec, ID_CAMPAIGN) || groups_by(spec, ID_AD);
}

static bool pay_for_filters(struct work *work, struct error *err) {
    const struct filters *filters = &work->options->spec->filters;
    uint64_t values = 0;
    for (size_t i = 0; i < filters->count; i++) {
        /* A dimension's values are looked up anew in each segment. */
        const size_t times =
            field_is_id(filters->items[i].field) ? 1 : work->options->plan->reads.count;
        values += times * filters->items[i].values.texts.count;
    }
    return effort_spend(&work->left_ns, values * FILTER_VALUE_NS, err);
}

static bool pay_to_open(struct work *work, struct segment *segment, struct error *err) {
    const enum effort effort = work->options->effort;
    if (effort == EFFORT_UNLIMITED || segment_is_warm(segment)) return true;
    return effort == EFFORT_LOOP ? effort_exceeded(err)
                                 : effort_spend(&work->left_ns, COLD_READ_NS, err);
}

static bool can_afford(const struct work *work, uint64_t ns, struct error *err) {
    return ns <= work->left_ns || effort_exceeded(err);
}

static bool make_tasks(struct work *work, struct error *err) {
    const struct scan_options *options = work->options;
    const struct id_filter *ids = &work->scan->ids;
    if (!effort_spend(&work->left_ns, options->plan->reads.count * ids->ranges.count * KEY_RANGE_NS,
                      err))
        return false;
    work->estimate = (struct estimate){0};
    for (size_t i = 0; ids->ranges.count && i < options->plan->reads.count; i++) {
        const struct read *read = &options->plan->reads.items[i];
        if (!deadline_check(options->deadline, err) || !pay_to_open(work, read->segment, err) ||
            !tasks_add(&work->tasks, read, ids, work->scan->uses_rollups, err))
            return false;
        estimate_add_read(&work->estimate, options->spec, read, work->tasks.latest);
        if (!can_afford(work, work->estimate.scan_ns, err)) return false;
    }
    return true;
}

static bool number_many_values(struct work *work, struct error *err) {
    for (unsigned d = 0; d < work->options->schema->dimensions.count; d++) {
        const uint64_t codes = work->tasks.all_codes[d];
        if (!groups_by(work->options->spec, ID_KINDS + d) || work->tasks.most_codes[d] < MANY_CODES)
            continue;
        if (codes > min_u64(CODES_PER_ROW * work->tasks.sure_rows, MOST_CODES_AHEAD)) continue;
        if (!effort_spend(&work->left_ns, codes * CODE_NS, err) ||
            !numbering_fill(&work->scan->numberings[d], work->options->plan, err))
            return false;
    }
    return true;
}

static bool number_ads(struct work *work, struct error *err) {
    const struct scan_options *options = work->options;
    const uint64_t entries = work->tasks.entries;
    const uint32_t ad_count = catalog_count(options->catalog, ID_AD);
    if (!groups_by(options->spec, ID_AD) || work->scan->ids.passes_all || work->scan->ids.ads ||
        entries < FEWEST_ADS_TO_NUMBER ||
        entries / options->plan->reads.count * ORDINALS_PER_NUMBERED_AD > ad_count)
        return true;
    return effort_spend(&work->left_ns, entries / BLOCK_VALUES * PAGE_NS + ad_count / 16, err) &&
           ad_numbers_make(&work->scan->ad_numbers, &work->tasks, ad_count, options->deadline, err);
}

/* Segments mostly share their values; the margin is for those that they don't. */
static uint32_t expected_values(const struct work *work, unsigned dimension) {
    const struct numbering *numbering = &work->scan->numberings[dimension];
    return numbering->by_read ? numbering_count(numbering)
                              : work->tasks.most_codes[dimension] / 4 * 5 + 8;
}

static struct group_shape shape_groups(const struct work *work) {
    const struct scan_options *options = work->options;
    const struct query_spec *spec = options->spec;
    struct group_shape shape = {.keys = 1 + spec->group_count,
                                .measures = options->schema->measures.count,
                                .bounds = {(uint32_t)options->bucket_count},
                                .expected_rows = work->tasks.sure_rows,
                                .most_groups = options->most_groups,
                                .allowance = options->allowance};
    for (unsigned g = 0; g < spec->group_count; g++) {
        const unsigned field = spec->groups[g];
        shape.bounds[1 + g] = field_is_id(field) ? catalog_count(options->catalog, field)
                                                 : expected_values(work, field - ID_KINDS);
        if (field == ID_AD && work->scan->ad_numbers.words)
            shape.bounds[1 + g] = work->scan->ad_numbers.count;
    }
    return shape;
}

static bool check_estimate(const struct work *work, struct error *err) {
    const struct scan_options *options = work->options;
    const struct group_shape shape = shape_groups(work);
    return can_afford(
        work,
        estimate_total_ns(&work->estimate, options->spec, options->schema, &work->tasks, &shape),
        err);
}

static bool run_tasks(struct work *work, struct scanner **scanner, struct error *err) {
    if (!scanner_create(work->scan, work->left_ns, scanner, err)) return false;
    for (size_t task; !work->failed && (task = work->next_task++) < work->tasks.list.count;)
        if (!deadline_check(work->options->deadline, err) ||
            !scanner_run(*scanner, &work->tasks.list.items[task], err))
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

static bool run_threads(struct work *work, uint64_t most_threads, struct error *err) {
    const struct scan_options *options = work->options;
    const uint64_t threads =
        min_u64(min_u64(work->tasks.rows / ROWS_PER_THREAD, work->tasks.list.count),
                min_u64(pool_size(options->helpers) + 1, most_threads));
    pool_share(options->helpers,
               options->effort == EFFORT_LOOP || !threads ? 0 : (unsigned)threads - 1, take_part,
               work);
    if (work->failed)
        *err = work->error;
    else
        work->left_ns = scanner_left_ns(work->scanners[0]);
    return !work->failed;
}

static bool sum_on_threads(struct work *work, uint64_t most_threads, struct rows *out,
                           struct error *err) {
    if (!run_threads(work, most_threads, err)) return false;
    struct groups *groups = scanner_groups(work->scanners[0]);
    for (unsigned i = 1; i < work->thread_count; i++)
        if (!groups_merge(groups, scanner_groups(work->scanners[i]), err)) return false;
    if (!groups_list(groups, err)) return false;
    *out = groups->listed;
    groups->listed = rows_like(out);
    return true;
}

/* How many threads can each have an array of groups, and leave half of the budget free. */
static uint64_t threads_that_fit(const struct group_shape *shape) {
    const uint64_t bytes = groups_array_cells(shape) * shape->measures * sizeof(uint64_t);
    return min_u64(shape->allowance->budget->limit / 2 / max_u64(bytes, 1), MOST_THREADS);
}

static bool sum_groups(struct work *work, struct rows *out, struct error *err) {
    if (!number_many_values(work, err) || !number_ads(work, err)) return false;
    work->scan->shape = shape_groups(work);
    bool ok = sum_on_threads(work, threads_that_fit(&work->scan->shape), out, err);
    /* Each thread has its own copy of a group, so what was too much for several may fit for one. */
    if (!ok && work->thread_count > 1 && work->options->allowance->was_refused) {
        end_pass(work);
        ok = sum_on_threads(work, 1, out, err);
    }
    return ok && can_afford(work, estimate_reply_ns(work->options->spec, out->count), err);
}

static bool is_worth_a_shortlist(const struct work *work) {
    const struct query_spec *spec = work->options->spec;
    return spec->top.size && spec->groups[0] == ID_AD && !work->scan->ids.ads &&
           min_u64(catalog_count(work->options->catalog, ID_AD), work->tasks.entries) >=
               FEWEST_ADS_TO_SHORTLIST;
}

static bool run_round(struct work *work, struct shortlist *list, struct error *err) {
    bool ok = run_threads(work, MOST_THREADS, err);
    for (unsigned i = 0; ok && i < work->thread_count; i++)
        ok = rows_append(&list->candidates, scanner_candidates(work->scanners[i]), err);
    end_pass(work);
    return ok;
}

/* Sets `ads` to those that could be in the top list, or leaves it NULL if that is too many. */
static bool make_shortlist(struct work *work, roaring_bitmap_t **ads, struct error *err) {
    struct shortlist list = {.plan = work->options->plan, .size = work->options->spec->top.size};
    shortlist_first_round(&list, work->tasks.pages_by_width);
    work->scan->shortlist = &list;
    bool ok = true;
    for (bool another = true; ok && another;)
        ok = run_round(work, &list, err) &&
             effort_spend(&work->left_ns, list.candidates.count * GROUP_NS,
                          err) && /* to rank them */
             shortlist_next_round(&list, &another, err);
    work->scan->shortlist = NULL;
    ok = ok && shortlist_ads(&list, ads, err);
    rows_free(&list.candidates);
    return ok || err->code == ERR_TOO_LARGE;
}

static bool narrow_to_shortlist(struct work *work, struct error *err) {
    roaring_bitmap_t *ads = NULL;
    bool suits;
    if (!shortlist_suits(work->options->plan, &suits, err) ||
        (suits && !make_shortlist(work, &ads, err)))
        return false;
    if (!ads) return true;
    free(work->tasks.list.items);
    work->tasks = (struct tasks){0};
    id_filter_free(&work->scan->ids);
    return id_filter_make(&work->scan->ids, &work->options->spec->filters, ads,
                          work->options->catalog, err) &&
           make_tasks(work, err);
}

bool scan_run(const struct scan_options *options, struct sums *sums, struct error *err) {
    const struct query_spec *spec = options->spec;
    struct scan scan = {.spec = spec,
                        .schema = options->schema,
                        .plan = options->plan,
                        .uses_rollups = !needs_more_than_accounts(spec)};
    for (unsigned d = 0; d < options->schema->dimensions.count; d++)
        numbering_init(&scan.numberings[d], options->schema, d, options->allowance);
    struct work work = {.options = options,
                        .scan = &scan,
                        .tasks = {.ranked_measure = spec->top.measure},
                        .left_ns = options->budget_ns};
    /* Up to the estimate, no row is read. */
    bool ok = deadline_check(options->deadline, err) && pay_for_filters(&work, err) &&
              id_filter_make(&scan.ids, &spec->filters, NULL, options->catalog, err) &&
              make_tasks(&work, err) && check_estimate(&work, err);
    if (ok && is_worth_a_shortlist(&work)) ok = narrow_to_shortlist(&work, err);
    ok = ok && sum_groups(&work, &sums->rows, err) &&
         label_groups(sums, &scan, options->catalog, err);
    end_pass(&work);
    free(work.tasks.list.items);
    id_filter_free(&scan.ids);
    ad_numbers_free(&scan.ad_numbers);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) numbering_free(&scan.numberings[d]);
    return ok;
}
