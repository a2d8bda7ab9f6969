/* The scan for when the rows of one ad may fall in different groups: by time, or by a dimension.
 * The rows of a block that pass are picked from each column, and added one by one. */
#include "query/scan/scanner_state.h"

/* The rows of the block that go to the groups. */
struct picks {
    struct bits rows;
    unsigned count;
};

static void pick_bytes(const struct scanner *scanner, const struct column *column,
                       const struct picks *picks, uint8_t out[BYTES_ROOM]) {
    uint8_t all[BYTES_ROOM];
    column_decode_bytes(column, all);
    kernels->compress_bytes(all, &picks->rows, scanner->block.rows, out);
}

static void pick_buckets(const struct scanner *scanner, const struct picks *picks,
                         uint32_t *restrict out) {
    const uint32_t *buckets = scanner->read->buckets, count = picks->count;
    if (scanner->read->one_bucket) {
        for (size_t i = 0; i < count; i++) out[i] = buckets[0];
        return;
    }
    uint8_t slots[BYTES_ROOM];
    pick_bytes(scanner, &scanner->block.slots, picks, slots);
    for (size_t i = 0; i < count; i++) out[i] = buckets[slots[i] % MOST_SLOTS];
}

VECTORISED static void pick_codes(const struct scanner *scanner, unsigned dimension,
                                  const struct picks *picks, uint32_t *restrict out) {
    const struct column *column = &scanner->block.dimensions[dimension];
    const size_t count = picks->count;
    if (scanner->opened->dictionaries[dimension].count <= BLOCK_VALUES) {
        uint8_t codes[BYTES_ROOM];
        pick_bytes(scanner, column, picks, codes);
        for (size_t i = 0; i < count; i++) out[i] = codes[i];
        return;
    }
    uint32_t codes[BLOCK_ROOM];
    uint16_t rows[BLOCK_VALUES];
    column_decode(column, codes);
    bits_list(picks->rows, rows);
    for (size_t i = 0; i < count; i++) out[i] = codes[rows[i]];
}

static bool pick_values(struct scanner *scanner, unsigned dimension, const struct picks *picks,
                        uint32_t *out, struct error *err) {
    uint32_t codes[BLOCK_VALUES];
    pick_codes(scanner, dimension, picks, codes);
    return code_map_apply(&scanner->code_maps[dimension], scanner->opened, codes, picks->count, out,
                          err);
}

static void pick_ids(const struct scanner *scanner, enum id_kind kind, unsigned entry,
                     const struct picks *picks, uint32_t *out) {
    const uint32_t first_row = scanner->block.number * BLOCK_VALUES;
    uint16_t rows[BLOCK_VALUES];
    for (unsigned i = 0, count = bits_list(picks->rows, rows); i < count; i++) {
        while (scanner->page.starts[entry + 1] <= first_row + rows[i]) entry++;
        out[i] = scanner->page.ids[kind][entry];
    }
}

static void pick_measures(struct scanner *scanner, const struct picks *picks) {
    const struct limbs *limbs = scanner_limbs(scanner);
    for (unsigned m = 0; m < scanner->out.measures; m++) {
        struct limbs picked;
        picked.count = limbs[m].count;
        for (unsigned l = 0; l < picked.count; l++)
            kernels->compress_bytes(limbs[m].bytes[l], &picks->rows, scanner->block.rows,
                                    picked.bytes[l]);
        limbs_join(&picked, picks->count, scanner->sums[m]);
    }
}

/* Adds those of the entries' rows that are in the block in hand. */
static bool add_block(struct scanner *scanner, struct entries entries, struct error *err) {
    const struct query_spec *spec = scanner->scan->spec;
    const uint32_t *starts = scanner->page.starts;
    struct picks picks = {
        .rows =
            bits_and(scanner->passing, bits_between(scanner_place(scanner, starts[entries.first]),
                                                    scanner_place(scanner, starts[entries.end])))};
    picks.count = bits_count(&picks.rows);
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
    return scanner_add(scanner, &scanner->out, err);
}

bool add_by_row(struct scanner *scanner, struct bits wanted, struct error *err) {
    const uint32_t *starts = scanner->page.starts;
    for (struct entries entries = {0}; entries_next(&entries, &wanted);) {
        for (uint32_t number = starts[entries.first] / BLOCK_VALUES;
             number * BLOCK_VALUES < starts[entries.end]; number++) {
            while (starts[entries.first + 1] <= number * BLOCK_VALUES) entries.first++;
            if (!scanner_load_block(scanner, number, err) || !add_block(scanner, entries, err))
                return false;
        }
    }
    return true;
}
