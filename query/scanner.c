#include "query/scanner.h"

#define NOT_READ UINT32_MAX
#define NOT_NUMBERED UINT32_MAX

struct scanner {
    struct scan *scan;
    struct groups groups;
    uint64_t blocks_left;
    bool groups_by_value;

    /* The segment in hand. */
    const struct read *read;
    struct view *view;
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

bool scanner_create(struct scan *scan, uint64_t most_blocks, struct scanner **out,
                    struct error *err) {
    struct scanner *scanner = allocate(1, sizeof *scanner, err);
    if (!scanner) return false;
    scanner->scan = scan;
    scanner->blocks_left = most_blocks;
    for (unsigned g = 0; g < scan->query->group_count; g++)
        scanner->groups_by_value |= !field_is_id(scan->query->groups[g]);
    scanner->out = (struct rows){.keys = scan->shape.keys, .measures = scan->shape.measures};
    for (unsigned k = 0; k < MOST_KEYS; k++) scanner->out.key[k] = scanner->keys[k];
    for (unsigned m = 0; m < MOST_MEASURES; m++) scanner->out.measure[m] = scanner->sums[m];
    if (!groups_init(&scanner->groups, &scan->shape, err)) {
        scanner_free(scanner);
        return false;
    }
    *out = scanner;
    return true;
}

struct groups *scanner_groups(struct scanner *scanner) { return &scanner->groups; }

static void leave_segment(struct scanner *scanner) {
    if (!scanner->read) return;
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(scanner->value_numbers[d]);
    memset(scanner->value_numbers, 0, sizeof scanner->value_numbers);
    row_filter_free(&scanner->filter);
    segment_close(scanner->read->segment);
    scanner->read = NULL;
}

void scanner_free(struct scanner *scanner) {
    if (!scanner) return;
    leave_segment(scanner);
    groups_free(&scanner->groups);
    free(scanner);
}

static bool enter_segment(struct scanner *scanner, const struct read *read, struct error *err) {
    const struct scan *scan = scanner->scan;
    leave_segment(scanner);
    if (!segment_open(read->segment, &scanner->view, err)) return false;
    scanner->read = read;
    scanner->block.number = NOT_READ;
    for (unsigned g = 0; g < scan->query->group_count; g++) {
        if (field_is_id(scan->query->groups[g])) continue;
        const unsigned d = scan->query->groups[g] - ID_KINDS;
        const size_t codes = scanner->view->dictionaries[d].count;
        scanner->value_numbers[d] = allocate_raw(codes, sizeof(uint32_t), err);
        if (!scanner->value_numbers[d]) return false;
        memset(scanner->value_numbers[d], 0xFF, codes * sizeof(uint32_t)); /* NOT_NUMBERED */
    }
    return row_filter_make(&scanner->filter, &scan->query->filters, scan->schema, read,
                           scanner->view, err);
}

static bool spend_block(struct scanner *scanner, struct error *err) {
    return scanner->blocks_left-- > 0 || error_set(err, ERR_WOULD_BLOCK, "a long scan");
}

static bool load_block(struct scanner *scanner, uint32_t number, struct error *err) {
    if (scanner->block.number == number) return true;
    scanner->block.number = number;
    scanner->passing = (struct bits){0};
    if (scanner->filter.blocks && !roaring_bitmap_contains(scanner->filter.blocks, number))
        return true;
    if (!spend_block(scanner, err) ||
        !table_read_block(&scanner->view->table, number, &scanner->block, err))
        return false;
    scanner->passing = row_filter_rows(&scanner->filter, scanner->view, &scanner->block);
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
    for (unsigned m = 0; m < scanner->out.measures; m++) {
        const struct measure_column *measure = &scanner->block.measures[m];
        uint64_t *sums = scanner->sums[m] + entries.first;
        for (unsigned l = 0; l < measure->limb_count; l++) {
            column_decode(&measure->limbs[l], values);
            kernels->running_sums(values, scanner->block.rows, &scanner->passing, running);
            for (unsigned i = 0; i < count; i++)
                sums[i] =
                    sum_add(sums[i], limb_weigh(running[starts[i + 1]] - running[starts[i]], l));
        }
    }
}

static bool add_entry_sums(struct scanner *scanner, struct entries entries, struct error *err) {
    const struct query *query = scanner->scan->query;
    struct rows out = rows_slice(&scanner->out, entries.first, entries.end);
    for (size_t i = 0; i < out.count; i++) out.key[0][i] = scanner->read->buckets[0];
    for (unsigned g = 0; g < query->group_count; g++)
        out.key[1 + g] = scanner->page.ids[query->groups[g]] + entries.first;
    return groups_add(&scanner->groups, &out, err);
}

static bool number_value(struct scanner *scanner, unsigned dimension, uint32_t code,
                         struct error *err) {
    struct scan *scan = scanner->scan;
    struct text value;
    char room[LONGEST_VALUE];
    if (!dictionary_value(&scanner->view->dictionaries[dimension], code, &value, err)) return false;
    value = apply_case(field_case(scan->schema, ID_KINDS + dimension), value, room);
    pthread_mutex_lock(&scan->values_lock);
    bool ok = interner_add(&scan->values[dimension], value,
                           &scanner->value_numbers[dimension][code], err);
    pthread_mutex_unlock(&scan->values_lock);
    return ok;
}

/* The rows of the block that go to the groups. */
struct picks {
    unsigned count;
    uint8_t rows[BLOCK_VALUES];
};

static bool pick_values(struct scanner *scanner, unsigned dimension, const struct picks *picks,
                        uint32_t *out, struct error *err) {
    const uint32_t *numbers = scanner->value_numbers[dimension];
    const uint32_t code_count = scanner->view->dictionaries[dimension].count;
    uint32_t codes[BLOCK_ROOM];
    column_decode(&scanner->block.dimensions[dimension], codes);
    for (unsigned i = 0; i < picks->count; i++) {
        const uint32_t code = codes[picks->rows[i]];
        if ((code >= code_count || numbers[code] == NOT_NUMBERED) &&
            !number_value(scanner, dimension, code, err))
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

static void pick_buckets(const struct scanner *scanner, const struct picks *picks, uint32_t *out) {
    uint32_t slots[BLOCK_ROOM];
    column_decode(&scanner->block.slots, slots);
    for (unsigned i = 0; i < picks->count; i++)
        out[i] = scanner->read->buckets[slots[picks->rows[i]] % MOST_SLOTS];
}

static void pick_measures(struct scanner *scanner, const struct picks *picks) {
    uint64_t values[BLOCK_VALUES];
    for (unsigned m = 0; m < scanner->out.measures; m++) {
        measure_column_decode(&scanner->block.measures[m], scanner->block.rows, values);
        for (unsigned i = 0; i < picks->count; i++) scanner->sums[m][i] = values[picks->rows[i]];
    }
}

static bool add_rows(struct scanner *scanner, struct entries entries, struct error *err) {
    const struct query *query = scanner->scan->query;
    const struct bits inside =
        bits_between(start_in_block(scanner, entries.first), start_in_block(scanner, entries.end));
    struct picks picks = {0};
    for (unsigned w = 0; w < COUNT_OF(inside.words); w++)
        for (uint64_t word = inside.words[w] & scanner->passing.words[w]; word; word &= word - 1)
            picks.rows[picks.count++] = (uint8_t)(64 * w + (unsigned)__builtin_ctzll(word));
    if (!picks.count) return true;
    pick_buckets(scanner, &picks, scanner->keys[0]);
    for (unsigned g = 0; g < query->group_count; g++) {
        if (field_is_id(query->groups[g]))
            pick_ids(scanner, query->groups[g], entries.first, &picks, scanner->keys[1 + g]);
        else if (!pick_values(scanner, query->groups[g] - ID_KINDS, &picks, scanner->keys[1 + g],
                              err))
            return false;
    }
    pick_measures(scanner, &picks);
    scanner->out.count = picks.count;
    return groups_add(&scanner->groups, &scanner->out, err);
}

/* Scans the rows of some adjacent entries, block by block. */
static bool scan_entries(struct scanner *scanner, struct entries all, struct error *err) {
    const uint32_t *starts = scanner->page.starts;
    const bool by_entry = scanner->read->one_bucket && !scanner->groups_by_value;
    for (unsigned m = 0; by_entry && m < scanner->out.measures; m++)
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

static bool scan_page(struct scanner *scanner, uint32_t number, struct error *err) {
    if (!spend_block(scanner, err) ||
        !table_read_page(&scanner->view->table, number, &scanner->page, err))
        return false;
    const struct bits wanted = id_filter_entries(&scanner->scan->ids, &scanner->page);
    const struct bits unwanted = {
        {~wanted.words[0], ~wanted.words[1], ~wanted.words[2], ~wanted.words[3]}};
    for (unsigned first = bits_next(&wanted, 0), end; first < BLOCK_VALUES;
         first = bits_next(&wanted, end)) {
        end = bits_next(&unwanted, first);
        if (!scan_entries(scanner, (struct entries){first, end}, err)) return false;
    }
    return true;
}

bool scanner_run(struct scanner *scanner, const struct task *task, struct error *err) {
    if (task->read != scanner->read && !enter_segment(scanner, task->read, err)) return false;
    for (uint32_t page = task->first_page; page < task->end_page && !scanner->filter.passes_nothing;
         page++)
        if (!scan_page(scanner, page, err)) return false;
    return true;
}
