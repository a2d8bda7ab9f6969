#include "query/scan/scanner.h"

#include "query/effort.h"

#define NOT_READ UINT32_MAX

struct scanner {
    struct scan *scan;
    struct groups groups;
    struct rows candidates;
    unsigned first_measure, end_measure; /* those that it sums */
    uint64_t left_ns;
    bool groups_by_value;

    /* The segment in hand. */
    const struct read *read;
    struct open_segment *opened;
    const struct table *table;
    uint64_t least_sum; /* in a round of a shortlist: of the entries to read */
    bool by_entry;      /* all the rows of an ad fall in one group */
    struct row_filter filter;
    uint32_t *value_numbers[MOST_DIMENSIONS]; /* by code, filled in as codes are met */

    /* The page and the block in hand. */
    struct directory_page page;
    struct block block;
    struct bits passing; /* the block's rows that pass the filter */

    /* What goes to the groups next: a row for each entry of the page, or for rows of the block. */
    struct rows out;
    uint32_t keys[MOST_KEYS][BLOCK_VALUES];
    uint64_t sums[MOST_MEASURES][BLOCK_VALUES];
};

bool scanner_create(struct scan *scan, uint64_t budget_ns, struct scanner **out,
                    struct error *err) {
    struct scanner *scanner = allocate(1, sizeof *scanner, err);
    if (!scanner) return false;
    scanner->scan = scan;
    scanner->left_ns = budget_ns;
    for (unsigned g = 0; g < scan->spec->group_count; g++)
        scanner->groups_by_value |= !field_is_id(scan->spec->groups[g]);
    scanner->out = (struct rows){.keys = scan->shape.keys, .measures = scan->shape.measures};
    for (unsigned k = 0; k < MOST_KEYS; k++) scanner->out.key[k] = scanner->keys[k];
    for (unsigned m = 0; m < MOST_MEASURES; m++) scanner->out.measure[m] = scanner->sums[m];
    scanner->candidates = shortlist_no_candidates();
    scanner->first_measure = scan->shortlist ? scan->spec->top.measure : 0;
    scanner->end_measure = scan->shortlist ? scanner->first_measure + 1 : scan->shape.measures;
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
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++)
        if (!scanner->scan->numberings[d].by_read) free(scanner->value_numbers[d]);
    memset(scanner->value_numbers, 0, sizeof scanner->value_numbers);
    row_filter_free(&scanner->filter);
    segment_unpin(scanner->opened);
    scanner->read = NULL;
}

void scanner_free(struct scanner *scanner) {
    if (!scanner) return;
    leave_segment(scanner);
    groups_free(&scanner->groups);
    rows_free(&scanner->candidates);
    free(scanner);
}

static bool enter_segment(struct scanner *scanner, const struct read *read, struct error *err) {
    const struct scan *scan = scanner->scan;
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
        if (scan->numberings[d].by_read) {
            scanner->value_numbers[d] = scan->numberings[d].by_read[read - scan->plan->reads.items];
            continue;
        }
        const size_t codes = scanner->opened->dictionaries[d].count;
        scanner->value_numbers[d] = allocate_raw(codes, sizeof(uint32_t), err);
        if (!scanner->value_numbers[d]) return false;
        memset(scanner->value_numbers[d], 0xFF, codes * sizeof(uint32_t)); /* NOT_NUMBERED */
    }
    return row_filter_make(&scanner->filter, &scan->spec->filters, scan->schema, read,
                           scanner->opened, err);
}

static bool load_block(struct scanner *scanner, uint32_t number, struct error *err) {
    if (scanner->block.number == number) return true;
    scanner->block.number = number;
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

/* Entries [first, end) of the page, which all have rows in the block. */
struct entries {
    unsigned first, end;
};

/* Where an entry's rows start within the block, or the block's edge if that is outside it. */
static unsigned start_in_block(const struct scanner *scanner, unsigned entry) {
    const uint32_t first_row = scanner->block.number * BLOCK_VALUES;
    return min_u32(max_u32(scanner->page.starts[entry], first_row) - first_row,
                   scanner->block.rows);
}

/* When all the rows of an ad fall in one group, they are never looked at one by one: an ad's sum is
 * the difference of two running sums. */
static void sum_entries(struct scanner *scanner, struct entries entries) {
    uint32_t starts[BLOCK_VALUES + 1], values[BLOCK_ROOM], running[BLOCK_ROOM];
    const unsigned count = entries.end - entries.first;
    for (unsigned i = 0; i <= count; i++) starts[i] = start_in_block(scanner, entries.first + i);
    const struct bits inside = bits_and(scanner->passing, bits_between(starts[0], starts[count]));
    if (!bits_any(&inside)) return;
    for (unsigned m = scanner->first_measure; m < scanner->end_measure; m++) {
        const struct measure_column *measure = &scanner->block.measures[m];
        uint64_t *sums = scanner->sums[m] + entries.first;
        for (unsigned l = 0; l < measure->limb_count; l++) {
            column_decode(&measure->limbs[l], values);
            if (count == 1) {
                sums[0] = sum_add(
                    sums[0], limb_weigh(kernels->sum(values, scanner->block.rows, &inside), l));
                continue;
            }
            kernels->running_sums(values, scanner->block.rows, &scanner->passing, running);
            for (unsigned i = 0; i < count; i++)
                sums[i] =
                    sum_add(sums[i], limb_weigh(running[starts[i + 1]] - running[starts[i]], l));
        }
    }
}

static bool add_to_groups(struct scanner *scanner, const struct rows *rows, struct error *err) {
    return effort_spend(&scanner->left_ns, rows->count * ROW_NS, err) &&
           groups_add(&scanner->groups, rows, err);
}

static bool add_entry_sums(struct scanner *scanner, struct entries entries, struct error *err) {
    const struct query_spec *spec = scanner->scan->spec;
    if (scanner->scan->shortlist)
        return shortlist_offer(scanner->scan->shortlist, scanner->read,
                               scanner->page.ids[ID_AD] + entries.first,
                               scanner->sums[spec->top.measure] + entries.first,
                               entries.end - entries.first, &scanner->candidates, err);
    struct rows out = rows_slice(&scanner->out, entries.first, entries.end);
    for (size_t i = 0; i < out.count; i++) out.key[0][i] = scanner->read->buckets[0];
    for (unsigned g = 0; g < spec->group_count; g++)
        out.key[1 + g] = scanner->page.ids[spec->groups[g]] + entries.first;
    return add_to_groups(scanner, &out, err);
}

/* The rows of the block that go to the groups. */
struct picks {
    unsigned count;
    uint16_t rows[BLOCK_VALUES];
};

static bool pick_values(struct scanner *scanner, unsigned dimension, const struct picks *picks,
                        uint32_t *restrict out, struct error *err) {
    uint32_t *numbers = scanner->value_numbers[dimension];
    const uint32_t code_count = scanner->opened->dictionaries[dimension].count;
    uint32_t codes[BLOCK_ROOM];
    column_decode(&scanner->block.dimensions[dimension], codes);
    for (unsigned i = 0; i < picks->count; i++) {
        const uint32_t code = codes[picks->rows[i]];
        if (code >= code_count)
            return checked_file_damaged(&scanner->opened->file, "bad code", err);
        if (numbers[code] == NOT_NUMBERED &&
            !numbering_add(&scanner->scan->numberings[dimension], scanner->opened, code,
                           &numbers[code], err))
            return false;
        out[i] = numbers[code];
    }
    return true;
}

static void pick_ids(const struct scanner *scanner, enum id_kind kind, unsigned entry,
                     const struct picks *picks, uint32_t *out) {
    const uint32_t first_row = scanner->block.number * BLOCK_VALUES;
    for (unsigned i = 0; i < picks->count; i++) {
        while (scanner->page.starts[entry + 1] <= first_row + picks->rows[i]) entry++;
        out[i] = scanner->page.ids[kind][entry];
    }
}

static void pick_buckets(const struct scanner *scanner, const struct picks *picks,
                         uint32_t *restrict out) {
    uint32_t slots[BLOCK_ROOM];
    column_decode(&scanner->block.slots, slots);
    for (unsigned i = 0; i < picks->count; i++)
        out[i] = scanner->read->buckets[slots[picks->rows[i]] % MOST_SLOTS];
}

static void pick_measures(struct scanner *scanner, const struct picks *picks) {
    uint64_t values[BLOCK_VALUES];
    for (unsigned m = 0; m < scanner->out.measures; m++) {
        uint64_t *restrict sums = scanner->sums[m];
        measure_column_decode(&scanner->block.measures[m], scanner->block.rows,
                              picks->count == scanner->block.rows ? sums : values);
        if (picks->count == scanner->block.rows) continue;
        for (unsigned i = 0; i < picks->count; i++) sums[i] = values[picks->rows[i]];
    }
}

static bool add_rows(struct scanner *scanner, struct entries entries, struct error *err) {
    const struct query_spec *spec = scanner->scan->spec;
    const struct bits inside =
        bits_between(start_in_block(scanner, entries.first), start_in_block(scanner, entries.end));
    struct picks picks;
    picks.count = bits_list(bits_and(inside, scanner->passing), picks.rows);
    if (!picks.count) return true;
    pick_buckets(scanner, &picks, scanner->keys[0]);
    for (unsigned g = 0; g < spec->group_count; g++) {
        if (field_is_id(spec->groups[g]))
            pick_ids(scanner, spec->groups[g], entries.first, &picks, scanner->keys[1 + g]);
        else if (!pick_values(scanner, spec->groups[g] - ID_KINDS, &picks, scanner->keys[1 + g],
                              err))
            return false;
    }
    pick_measures(scanner, &picks);
    scanner->out.count = picks.count;
    return add_to_groups(scanner, &scanner->out, err);
}

/* Scans the rows of some adjacent entries, block by block. */
static bool scan_entries(struct scanner *scanner, struct entries all, struct error *err) {
    const uint32_t *starts = scanner->page.starts;
    const bool by_entry = scanner->by_entry;
    for (unsigned m = scanner->first_measure; by_entry && m < scanner->end_measure; m++)
        memset(scanner->sums[m] + all.first, 0, (all.end - all.first) * sizeof(uint64_t));
    struct entries here = {all.first, all.first};
    for (uint32_t block = starts[all.first] / BLOCK_VALUES; block * BLOCK_VALUES < starts[all.end];
         block++) {
        here.first = here.end - (starts[here.end] > block * BLOCK_VALUES && here.end > all.first);
        while (here.end < all.end && starts[here.end] < (block + 1) * BLOCK_VALUES) here.end++;
        if (!load_block(scanner, block, err)) return false;
        if (!bits_any(&scanner->passing)) continue;
        if (by_entry)
            sum_entries(scanner, here);
        else if (!add_rows(scanner, here, err))
            return false;
    }
    return !by_entry || add_entry_sums(scanner, all, err);
}

static bool round_skips_page(const struct scanner *scanner, uint32_t page) {
    return scanner->least_sum >= scanner->scan->shortlist->beyond ||
           table_page_bound(scanner->table, page, scanner->first_measure,
                            scanner->read->slot_count) < scanner->least_sum;
}

static bool choose_for_round(const struct scanner *scanner, struct bits *entries,
                             struct error *err) {
    const uint64_t least = scanner->least_sum, beyond = scanner->scan->shortlist->beyond;
    uint64_t bounds[BLOCK_VALUES];
    if (!table_entry_bounds(scanner->table, &scanner->page, scanner->first_measure,
                            scanner->read->slot_count, bounds, err))
        return false;
    *entries = (struct bits){0};
    for (unsigned i = 0; i < scanner->page.count; i++)
        if (bounds[i] >= least && bounds[i] < beyond) bits_set(entries, i);
    return true;
}

/* The accounts that are read from the rollup. */
static void drop_rolled_up(const struct scanner *scanner, struct bits *entries) {
    const struct directory_page *page = &scanner->page;
    for (uint32_t i = 0; i < scanner->opened->rollup.entries; i++) {
        const uint32_t account = open_segment_rolled_up_account(scanner->opened, i);
        if (account < page->ids[ID_ACCOUNT][0] || account > page->ids[ID_ACCOUNT][page->count - 1])
            continue;
        *entries = bits_and(
            *entries,
            bits_not(bits_between(page_count_below(page, (struct ad_key){account, 0, 0}),
                                  page_count_below(page, (struct ad_key){account + 1, 0, 0}))));
    }
}

static bool scan_page(struct scanner *scanner, uint32_t number, struct error *err) {
    struct directory_page *page = &scanner->page;
    const bool in_round = scanner->scan->shortlist != NULL;
    if (in_round && round_skips_page(scanner, number)) return true;
    if (!effort_spend(&scanner->left_ns, PAGE_NS, err) ||
        !table_parse_page(scanner->table, number, page, err))
        return false;
    struct bits wanted = bits_between(0, page->count);
    if (in_round && !choose_for_round(scanner, &wanted, err)) return false;
    if (!bits_any(&wanted)) return true;
    if (!table_decode_page(scanner->table, page, err)) return false;
    wanted = bits_and(wanted, id_filter_entries(&scanner->scan->ids, page));
    if (scanner->scan->uses_rollups && scanner->table == &scanner->opened->table)
        drop_rolled_up(scanner, &wanted);

    const bool sums_suffice =
        scanner->by_entry && !scanner->filter.checks_slots && !scanner->filter.checks_codes;
    for (unsigned m = scanner->first_measure; sums_suffice && m < scanner->end_measure; m++)
        measure_column_decode(&page->sums[m], page->count, scanner->sums[m]);
    const struct bits unwanted = bits_not(wanted);
    for (struct entries entries = {bits_next(&wanted, 0), 0}; entries.first < BLOCK_VALUES;
         entries.first = bits_next(&wanted, entries.end)) {
        entries.end = bits_next(&unwanted, entries.first);
        if (!(sums_suffice ? add_entry_sums : scan_entries)(scanner, entries, err)) return false;
    }
    return true;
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
