#include "storage/segment/format/account_rollup.h"

#include "storage/model/sort.h"

enum { FEWEST_ROWS = 2 * BLOCK_VALUES, LEAST_SHRINKING = 6, CHUNK_ROWS = 256 };
/* This bounds the memory. An account has to have millions of rows for so many cells to pay. */
enum { MOST_CELLS = 1 << 20 };

void account_rollup_init(struct account_rollup *rollup, const struct rows *shape, unsigned slots,
                         const struct text_list *values) {
    table_writer_init(&rollup->table, shape, &rollup->blocks);
    rollup->waiting = rows_like(shape);
    rollup->cells = (struct rows){.keys = shape->keys - KEY_SLOT, .measures = shape->measures};
    uint64_t possible = rollup->bounds[0] = slots;
    for (unsigned d = 0; d < rollup->table.dimensions; d++) {
        rollup->bounds[1 + d] = (uint32_t)values[d].count;
        if (__builtin_mul_overflow(possible, values[d].count, &possible)) possible = 0;
    }
    rollup->is_on = possible != 0;
}

/* The place of the cell with this number, or the free one where it belongs. */
static struct cell_place *find_place(const struct account_rollup *rollup, uint64_t number) {
    const size_t mask = ((size_t)1 << rollup->place_bits) - 1;
    size_t i = number * UINT64_C(0x9e3779b97f4a7c15) >> (64 - rollup->place_bits);
    while (rollup->places[i].row && rollup->places[i].number != number) i = (i + 1) & mask;
    return &rollup->places[i];
}

static bool make_room(struct account_rollup *rollup, size_t more, struct error *err) {
    const unsigned bits = 2 + bit_width(rollup->cells.count + more), old_bits = rollup->place_bits;
    if (!rows_reserve(&rollup->cells, more, err)) return false;
    if (bits <= old_bits + 1) return true;
    struct cell_place *old = rollup->places,
                      *places = allocate((size_t)1 << bits, sizeof *old, err);
    if (!places) return false;
    rollup->places = places;
    rollup->place_bits = bits;
    for (size_t i = 0; old && i < (size_t)1 << old_bits; i++)
        if (old[i].row) *find_place(rollup, old[i].number) = old[i];
    free(old);
    return true;
}

/* Finds or makes the cell of each row. */
static void find_cells(struct account_rollup *rollup, const struct rows *rows, uint32_t *out) {
    struct rows *cells = &rollup->cells;
    uint64_t numbers[CHUNK_ROWS] = {0};
    for (unsigned k = 0; k < cells->keys; k++)
        for (size_t i = 0; i < rows->count; i++)
            numbers[i] = numbers[i] * rollup->bounds[k] + rows->key[KEY_SLOT + k][i];
    for (size_t i = 0; i < rows->count; i++) {
        struct cell_place *place = find_place(rollup, numbers[i]);
        if (!place->row) {
            for (unsigned k = 0; k < cells->keys; k++)
                cells->key[k][cells->count] = rows->key[KEY_SLOT + k][i];
            for (unsigned m = 0; m < cells->measures; m++) cells->measure[m][cells->count] = 0;
            *place = (struct cell_place){.number = numbers[i], .row = (uint32_t)++cells->count};
        }
        out[i] = place->row - 1;
    }
}

static bool add_to_cells(struct account_rollup *rollup, const struct rows *rows,
                         struct error *err) {
    for (size_t begin = 0; begin < rows->count && rollup->cells.count <= MOST_CELLS;
         begin += CHUNK_ROWS) {
        const struct rows chunk = rows_slice(rows, begin, min_u64(begin + CHUNK_ROWS, rows->count));
        uint32_t cells[CHUNK_ROWS];
        if (!make_room(rollup, chunk.count, err)) return false;
        find_cells(rollup, &chunk, cells);
        for (unsigned m = 0; m < chunk.measures; m++) {
            uint64_t *sums = rollup->cells.measure[m];
            for (size_t i = 0; i < chunk.count; i++)
                sums[cells[i]] = sum_add(sums[cells[i]], chunk.measure[m][i]);
        }
    }
    return true;
}

static bool write_account(struct account_rollup *rollup, struct error *err) {
    struct sorter sorter = {0};
    uint32_t accounts[CHUNK_ROWS], zeros[CHUNK_ROWS] = {0};
    for (size_t i = 0; i < CHUNK_ROWS; i++) accounts[i] = rollup->account;
    const bool ok = sort_rows(&sorter, &rollup->cells, COMBINE_SUM, err);
    sorter_free(&sorter);
    for (size_t begin = 0; ok && begin < rollup->cells.count; begin += CHUNK_ROWS) {
        struct rows out =
            rows_slice(&rollup->cells, begin, min_u64(begin + CHUNK_ROWS, rollup->cells.count));
        memmove(out.key + KEY_SLOT, out.key, out.keys * sizeof *out.key);
        out.keys += KEY_SLOT;
        out.key[KEY_PARTITION] = out.key[KEY_CAMPAIGN] = zeros;
        out.key[KEY_ACCOUNT] = out.key[KEY_AD] = accounts;
        table_writer_add(&rollup->table, &out);
    }
    buffer_add_u32(&rollup->accounts, rollup->account);
    return ok;
}

static bool end_account(struct account_rollup *rollup, struct error *err) {
    if (!rollup->account_rows) return true;
    const size_t cells = rollup->cells.count;
    const bool pays =
        cells && cells <= MOST_CELLS && rollup->account_rows >= LEAST_SHRINKING * cells;
    const bool ok = !pays || write_account(rollup, err);
    free(rollup->places);
    rollup->places = NULL;
    rollup->cells.count = rollup->waiting.count = rollup->account_rows = rollup->place_bits = 0;
    return ok;
}

/* Most accounts are small, so rows aren't summed until theirs proves large. */
static bool add_to_account(struct account_rollup *rollup, const struct rows *rows,
                           struct error *err) {
    rollup->account_rows += (uint32_t)rows->count;
    if (rollup->account_rows < FEWEST_ROWS) return rows_append(&rollup->waiting, rows, err);
    const bool ok = add_to_cells(rollup, &rollup->waiting, err) && add_to_cells(rollup, rows, err);
    rollup->waiting.count = 0;
    return ok;
}

bool account_rollup_add(struct account_rollup *rollup, const struct rows *rows, struct error *err) {
    const uint32_t *accounts = rows->key[KEY_ACCOUNT];
    for (size_t begin = 0, end = 0; rollup->is_on && begin < rows->count; begin = end) {
        if (accounts[begin] != rollup->account && !end_account(rollup, err)) return false;
        rollup->account = accounts[begin];
        while (end < rows->count && accounts[end] == rollup->account) end++;
        if (end < rows->count && rollup->account_rows + (end - begin) < FEWEST_ROWS) continue;
        const struct rows own = rows_slice(rows, begin, end);
        if (!add_to_account(rollup, &own, err)) return false;
    }
    return true;
}

bool account_rollup_finish(struct account_rollup *rollup, struct checked_writer *output,
                           struct buffer *summary, struct error *err) {
    if (!end_account(rollup, err)) return false;
    table_writer_end_blocks(&rollup->table);
    buffer_add_text(&output->pending, buffer_text(&rollup->blocks));
    if (!table_writer_finish(&rollup->table, output, summary, err)) return false;
    buffer_add_text(summary, buffer_text(&rollup->accounts));
    return buffer_check(&rollup->accounts, err);
}

void account_rollup_free(struct account_rollup *rollup) {
    table_writer_free(&rollup->table);
    buffer_free(&rollup->blocks);
    buffer_free(&rollup->accounts);
    rows_free(&rollup->waiting);
    rows_free(&rollup->cells);
    free(rollup->places);
}
