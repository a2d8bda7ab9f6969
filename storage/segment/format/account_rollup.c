#include "storage/segment/format/account_rollup.h"

enum { MOST_CELLS = 128 << 10, FEWEST_ROWS = 2 * BLOCK_VALUES, LEAST_SHRINKING = 6 };

void account_rollup_init(struct account_rollup *rollup, const struct rows *shape, unsigned slots,
                         const struct text_list *values) {
    table_writer_init(&rollup->table, shape, &rollup->blocks);
    rollup->out = rows_like(shape);
    uint64_t cells = rollup->bounds[0] = slots;
    for (unsigned d = 0; d < rollup->table.dimensions && cells <= MOST_CELLS; d++) {
        rollup->bounds[1 + d] = (uint32_t)values[d].count;
        cells *= values[d].count;
    }
    rollup->cell_count = cells <= MOST_CELLS ? (uint32_t)cells : 0;
}

static bool write_account(struct account_rollup *rollup, struct error *err) {
    struct rows *out = &rollup->out;
    out->count = 0;
    if (!rows_reserve(out, rollup->used.count, err)) return false;
    for (uint32_t cell = 0; cell < rollup->cell_count; cell++) {
        if (!rollup->is_used[cell]) continue;
        const size_t i = out->count++;
        out->key[KEY_ACCOUNT][i] = rollup->account;
        out->key[KEY_CAMPAIGN][i] = 0;
        out->key[KEY_AD][i] = rollup->account;
        for (unsigned k = out->keys - KEY_SLOT, rest = cell; k-- > 0; rest /= rollup->bounds[k])
            out->key[KEY_SLOT + k][i] = rest % rollup->bounds[k];
        for (unsigned m = 0; m < out->measures; m++)
            out->measure[m][i] = rollup->cells[cell * out->measures + m];
    }
    table_writer_add(&rollup->table, out);
    buffer_add_u32(&rollup->accounts, rollup->account);
    return true;
}

static bool end_account(struct account_rollup *rollup, struct error *err) {
    const size_t measures = rollup->out.measures;
    const bool pays =
        rollup->account_rows >= max_u64(FEWEST_ROWS, LEAST_SHRINKING * rollup->used.count) &&
        rollup->accounts.size < MOST_ROLLED_UP_ACCOUNTS * sizeof(uint32_t);
    if (pays && !write_account(rollup, err)) return false;
    for (size_t i = 0; i < rollup->used.count; i++) {
        const uint32_t cell = rollup->used.items[i];
        rollup->is_used[cell] = 0;
        for (size_t m = 0; m < measures; m++) rollup->cells[cell * measures + m] = 0;
    }
    rollup->used.count = rollup->account_rows = 0;
    return true;
}

static void add_row(struct account_rollup *rollup, const struct rows *rows, size_t i) {
    uint32_t cell = 0;
    for (unsigned k = KEY_SLOT; k < rows->keys; k++)
        cell = cell * rollup->bounds[k - KEY_SLOT] + rows->key[k][i];
    rollup->used.items[rollup->used.count] = cell;
    rollup->used.count += !rollup->is_used[cell];
    rollup->is_used[cell] = 1;
    uint64_t *sums = rollup->cells + cell * rows->measures;
    for (unsigned m = 0; m < rows->measures; m++) sums[m] = sum_add(sums[m], rows->measure[m][i]);
}

bool account_rollup_add(struct account_rollup *rollup, const struct rows *rows, struct error *err) {
    if (!rollup->cell_count) return true;
    if (!rollup->cells) {
        rollup->cells =
            allocate((size_t)rollup->cell_count * rows->measures, sizeof *rollup->cells, err);
        rollup->is_used = allocate(rollup->cell_count, 1, err);
        if (!rollup->cells || !rollup->is_used ||
            !list_reserve(&rollup->used, rollup->cell_count + 1, err))
            return false;
    }
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->key[KEY_ACCOUNT][i] != rollup->account && !end_account(rollup, err)) return false;
        rollup->account = rows->key[KEY_ACCOUNT][i];
        rollup->account_rows++;
        add_row(rollup, rows, i);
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
    rows_free(&rollup->out);
    free(rollup->cells);
    free(rollup->is_used);
    free(rollup->used.items);
}
