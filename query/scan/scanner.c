#include "query/scan/scanner_state.h"

#define NOT_READ UINT32_MAX

bool scanner_create(struct scan *scan, uint64_t budget_ns, struct scanner **out,
                    struct error *err) {
    struct scanner *scanner = allocate_aligned(sizeof *scanner, err);
    if (!scanner) return false;
    memset(scanner, 0, offsetof(struct scanner, page)); /* the rest is large, and set before use */
    scanner->scan = scan;
    scanner->left_ns = budget_ns;
    for (unsigned g = 0; g < scan->spec->group_count; g++) {
        scanner->groups_by_value |= !field_is_id(scan->spec->groups[g]);
        scanner->grouped_kinds |= 1U << scan->spec->groups[g] & ALL_ID_KINDS;
    }
    scanner->out = (struct rows){.keys = scan->shape.keys, .measures = scan->shape.measures};
    for (unsigned k = 0; k < MOST_KEYS; k++) scanner->out.key[k] = scanner->keys[k];
    for (unsigned m = 0; m < MOST_MEASURES; m++) scanner->out.measure[m] = scanner->sums[m];
    scanner->candidates = shortlist_no_candidates();
    scanner->measures.first = scan->shortlist ? scan->spec->top.measure : 0;
    scanner->measures.end = scan->shortlist ? scanner->measures.first + 1 : scan->shape.measures;
    if (!scan->shortlist && !groups_init(&scanner->groups, &scan->shape, err)) {
        scanner_free(scanner);
        return false;
    }
    *out = scanner;
    return true;
}

uint64_t scanner_left_ns(const struct scanner *scanner) { return scanner->left_ns; }

struct groups *scanner_groups(struct scanner *scanner) { return &scanner->groups; }

const struct rows *scanner_candidates(const struct scanner *scanner) {
    return &scanner->candidates;
}

static void leave_segment(struct scanner *scanner) {
    if (!scanner->read) return;
    row_filter_free(&scanner->filter);
    segment_unpin(scanner->opened);
    scanner->read = NULL;
}

void scanner_free(struct scanner *scanner) {
    if (!scanner) return;
    leave_segment(scanner);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) code_map_free(&scanner->code_maps[d]);
    groups_free(&scanner->groups);
    rows_free(&scanner->candidates);
    free(scanner);
}

static bool enter_segment(struct scanner *scanner, const struct read *read, struct error *err) {
    struct scan *scan = scanner->scan;
    leave_segment(scanner);
    if (!segment_open(read->segment, &scanner->opened, err)) return false;
    scanner->read = read;
    scanner->table = NULL;
    scanner->by_entry = read->one_bucket && !scanner->groups_by_value;
    if (scan->shortlist)
        scanner->least_sum =
            max_u64(scan->shortlist->least, shortlist_threshold(scan->shortlist, read));
    for (unsigned g = 0; g < scan->spec->group_count; g++) {
        if (field_is_id(scan->spec->groups[g])) continue;
        const unsigned d = scan->spec->groups[g] - ID_KINDS;
        if (!code_map_enter(&scanner->code_maps[d], &scan->numberings[d], scanner->opened,
                            (size_t)(read - scan->plan->reads.items), err))
            return false;
    }
    return row_filter_make(&scanner->filter, &scan->spec->filters, scan->schema, read,
                           scanner->opened, err);
}

bool scanner_load_block(struct scanner *scanner, uint32_t number, struct error *err) {
    if (scanner->block.number == number) return true;
    scanner->block.number = number;
    scanner->block.rows = 0;
    scanner->has_limbs = false;
    scanner->passing = (struct bits){0};
    if (scanner->filter.blocks && scanner->table == &scanner->opened->table &&
        !roaring_bitmap_contains(scanner->filter.blocks, number))
        return true;
    if (!effort_spend(&scanner->left_ns, BLOCK_NS, err) ||
        !table_read_block(scanner->table, number, &scanner->block, err))
        return false;
    scanner->passing = row_filter_rows(&scanner->filter, scanner->opened, &scanner->block);
    return true;
}

static bool round_skips_page(const struct scanner *scanner, uint32_t page) {
    return scanner->least_sum >= scanner->scan->shortlist->beyond ||
           table_page_bound(scanner->table, page, scanner->measures.first,
                            scanner->read->slot_count) < scanner->least_sum;
}

VECTORISED static bool choose_for_round(const struct scanner *scanner, struct bits *entries,
                                        struct error *err) {
    const uint64_t least = scanner->least_sum, beyond = scanner->scan->shortlist->beyond;
    uint64_t bounds[BLOCK_VALUES];
    if (!table_entry_bounds(scanner->table, &scanner->page, scanner->measures.first,
                            scanner->read->slot_count, bounds, err))
        return false;
    block_bytes chosen;
    const unsigned count = scanner->page.count;
    for (size_t i = 0; i < count; i++) chosen[i] = (bounds[i] >= least) & (bounds[i] < beyond);
    kernels->mark_outside(chosen, count, 0, 1, entries);
    return true;
}

/* The accounts that are read from the rollup. */
static void drop_rolled_up(const struct scanner *scanner, struct bits *entries) {
    const struct directory_page *page = &scanner->page;
    for (uint32_t i = open_segment_rolled_up_below(scanner->opened, page->ids[ID_ACCOUNT][0]);
         i < scanner->opened->rollup.entries; i++) {
        const uint32_t account = open_segment_rolled_up_account(scanner->opened, i);
        if (account > page->ids[ID_ACCOUNT][page->count - 1]) break;
        *entries = bits_and(
            *entries,
            bits_not(bits_between(page_count_below(page, (struct ad_key){account, 0, 0}),
                                  page_count_below(page, (struct ad_key){account + 1, 0, 0}))));
    }
}

/* Decodes the page. Without a filter on ids, that needs only those that name the groups. */
static bool choose_by_ids(struct scanner *scanner, struct bits *entries, struct error *err) {
    const struct scan *scan = scanner->scan;
    const bool drops_rolled_up = scan->uses_rollups && scanner->table == &scanner->opened->table &&
                                 scanner->opened->rollup.entries;
    if (!drops_rolled_up && scan->ids.passes_all)
        return table_decode_page(scanner->table, &scanner->page, scanner->grouped_kinds, err);
    if (!table_decode_page(scanner->table, &scanner->page, ALL_ID_KINDS, err)) return false;
    *entries = bits_and(*entries, id_filter_entries(&scan->ids, &scanner->page));
    if (drops_rolled_up) drop_rolled_up(scanner, entries);
    return true;
}

static bool scan_page(struct scanner *scanner, uint32_t number, struct error *err) {
    struct directory_page *page = &scanner->page;
    const bool in_round = scanner->scan->shortlist != NULL;
    if ((in_round && round_skips_page(scanner, number)) ||
        !id_filter_may_want(&scanner->scan->ids, scanner->table, number))
        return true;
    if (!effort_spend(&scanner->left_ns, PAGE_NS, err) ||
        !table_parse_page(scanner->table, number, page, err))
        return false;
    struct bits wanted = bits_between(0, page->count);
    if (in_round && !choose_for_round(scanner, &wanted, err)) return false;
    if (!bits_any(&wanted)) return true;
    if (!choose_by_ids(scanner, &wanted, err)) return false;
    if (scanner->scan->ad_numbers.words)
        ad_numbers_apply(&scanner->scan->ad_numbers, page->ids[ID_AD], page->count);
    if (!scanner->by_entry) return add_by_row(scanner, wanted, err);
    const bool all_pass = !scanner->filter.checks_slots && !scanner->filter.checks_codes;
    return (all_pass ? add_directory_sums : add_by_span)(scanner, wanted, err);
}

static bool scan_task(struct scanner *scanner, const struct task *task, struct error *err) {
    if (task->read != scanner->read && !enter_segment(scanner, task->read, err)) return false;
    const struct table *table =
        task->in_rollup ? &scanner->opened->rollup : &scanner->opened->table;
    if (table != scanner->table) scanner->block.number = NOT_READ;
    scanner->table = table;
    for (uint32_t page = task->first_page; page < task->end_page && !scanner->filter.passes_nothing;
         page++)
        if (!scan_page(scanner, page, err)) return false;
    return true;
}

bool scanner_run(struct scanner *scanner, const struct task *task, struct error *err) {
    const bool ok = scan_task(scanner, task, err);
    return scanner->read ? segment_confirm(scanner->opened, ok, err) : ok;
}
