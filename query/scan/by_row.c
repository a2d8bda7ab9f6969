/* The scan for when the rows of one ad may fall in different groups: by time, or by a dimension.
 * The rows of a block that pass are picked from each column, and added one by one. */
#include "query/scan/scanner_state.h"

enum { SPREAD_ROWS = 16 };

/* The rows of the block that go to the groups. Unless a filter has left gaps between them, they are
 * read where they lie. */
struct picks {
    struct bits rows;
    unsigned count, first;
    bool has_gaps;
};

/* Returns the picked values, which are somewhere in `room`. */
static uint8_t *pick_bytes(const struct column *column, const struct picks *picks,
                           uint8_t room[BYTES_ROOM]) {
    block_bytes all;
    column_decode_bytes(column, picks->has_gaps ? all : room);
    if (!picks->has_gaps) return room + picks->first;
    kernels->compress_bytes(all, &picks->rows, column->rows, room);
    return room;
}

VECTORISED static void pick_buckets(const struct scanner *scanner, const struct picks *picks,
                                    uint32_t *restrict out) {
    const uint32_t first = scanner->read->first_bucket, count = picks->count;
    if (scanner->read->one_bucket) {
        for (size_t i = 0; i < count; i++) out[i] = first;
        return;
    }
    block_bytes room;
    uint8_t *slots = pick_bytes(&scanner->block.slots, picks, room);
    kernels->look_up_bytes(slots, count, scanner->read->bucket_offsets);
    for (size_t i = 0; i < count; i++) out[i] = first + slots[i];
}

VECTORISED static void pick_codes(const struct scanner *scanner, unsigned dimension,
                                  const struct picks *picks, uint32_t *restrict out) {
    const struct column *column = &scanner->block.dimensions[dimension];
    const size_t count = picks->count;
    if (scanner->opened->dictionaries[dimension].count <= BLOCK_VALUES) {
        block_bytes room;
        const uint8_t *codes = pick_bytes(column, picks, room);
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

/* The same for picks that have no gaps: each entry's id is written a few times over at once, and
 * the next entry's then overwrites what was too much. */
static void spread_ids(const struct scanner *scanner, enum id_kind kind, unsigned entry,
                       const struct picks *picks, uint32_t out[BLOCK_VALUES + SPREAD_ROWS]) {
    const uint32_t first_row = scanner->block.number * BLOCK_VALUES + picks->first;
    for (uint32_t row = 0; row < picks->count; entry++) {
        const uint32_t id = scanner->page.ids[kind][entry],
                       end =
                           min_u32(max_u32(scanner->page.starts[entry + 1], first_row) - first_row,
                                   picks->count);
        for (; row < end; row += SPREAD_ROWS)
            for (size_t i = 0; i < SPREAD_ROWS; i++) out[row + i] = id;
        row = end;
    }
}

/* False if an id is out of its bounds. */
static bool place_ids(const struct scanner *scanner, unsigned group, unsigned entry,
                      const struct picks *picks, uint32_t *restrict cells) {
    const uint32_t bound = scanner->scan->shape.bounds[1 + group];
    uint32_t ids[BLOCK_VALUES + SPREAD_ROWS], outside = 0;
    (picks->has_gaps ? pick_ids : spread_ids)(scanner, scanner->scan->spec->groups[group], entry,
                                              picks, ids);
    for (size_t i = 0, count = picks->count; i < count; i++) {
        outside |= ids[i] >= bound;
        cells[i] = cells[i] * bound + ids[i];
    }
    return !outside;
}

/* Closes the gaps in each limb of each measure. */
static void pick_limbs(struct scanner *scanner, const struct picks *picks,
                       struct limbs out[MOST_MEASURES]) {
    const struct limbs *limbs = scanner_limbs(scanner);
    for (unsigned m = 0; m < scanner->out.measures; m++) {
        out[m].count = limbs[m].count;
        for (unsigned l = 0; l < limbs[m].count; l++)
            kernels->compress_bytes(limbs[m].bytes[l], &picks->rows, scanner->block.rows,
                                    out[m].bytes[l]);
    }
}

/* Says whether each row's cell in the array of groups follows from small tables alone. Numbering a
 * whole dictionary for that pays only if there are rows enough. */
static bool prepare_to_place(struct scanner *scanner, const struct picks *picks, bool *can,
                             struct error *err) {
    const struct query_spec *spec = scanner->scan->spec;
    *can = scanner->groups.cells;
    for (unsigned g = 0; *can && g < spec->group_count; g++) {
        if (field_is_id(spec->groups[g])) continue;
        struct code_map *map = &scanner->code_maps[spec->groups[g] - ID_KINDS];
        if (!map->limit && map->code_count <= picks->count &&
            !code_map_complete(map, scanner->opened, err))
            return false;
        *can = map->code_count <= BLOCK_VALUES && map->limit &&
               map->limit <= scanner->scan->shape.bounds[1 + g];
    }
    return true;
}

/* False, with nothing added, if a code or a value doesn't allow it. */
VECTORISED static bool place_rows(struct scanner *scanner, unsigned first_entry,
                                  const struct picks *picks) {
    const struct query_spec *spec = scanner->scan->spec;
    const size_t count = picks->count;
    uint32_t cells[BLOCK_VALUES];
    pick_buckets(scanner, picks, cells);
    for (unsigned g = 0; g < spec->group_count; g++) {
        if (field_is_id(spec->groups[g])) {
            if (!place_ids(scanner, g, first_entry, picks, cells)) return false;
            continue;
        }
        const unsigned d = spec->groups[g] - ID_KINDS;
        const uint32_t *numbers = scanner->code_maps[d].numbers;
        const uint32_t bound = scanner->scan->shape.bounds[1 + g];
        block_bytes room;
        uint8_t largest = 0;
        const uint8_t *codes = pick_bytes(&scanner->block.dimensions[d], picks, room);
        for (size_t i = 0; i < count; i++) largest = codes[i] > largest ? codes[i] : largest;
        if (largest >= scanner->code_maps[d].code_count) return false;
        if (scanner->code_maps[d].keeps_codes)
            for (size_t i = 0; i < count; i++) cells[i] = cells[i] * bound + codes[i];
        else
            for (size_t i = 0; i < count; i++) cells[i] = cells[i] * bound + numbers[codes[i]];
    }
    struct limbs picked[MOST_MEASURES];
    if (picks->has_gaps) pick_limbs(scanner, picks, picked);
    const struct placed_rows rows = {.cells = cells,
                                     .measures = picks->has_gaps ? picked : scanner_limbs(scanner),
                                     .first = picks->has_gaps ? 0 : picks->first,
                                     .count = picks->count};
    return groups_add_placed(&scanner->groups, &rows);
}

static bool add_keyed_rows(struct scanner *scanner, unsigned first_entry, const struct picks *picks,
                           struct error *err) {
    const struct query_spec *spec = scanner->scan->spec;
    pick_buckets(scanner, picks, scanner->keys[0]);
    for (unsigned g = 0; g < spec->group_count; g++) {
        if (field_is_id(spec->groups[g]))
            pick_ids(scanner, spec->groups[g], first_entry, picks, scanner->keys[1 + g]);
        else if (!pick_values(scanner, spec->groups[g] - ID_KINDS, picks, scanner->keys[1 + g],
                              err))
            return false;
    }
    struct limbs picked[MOST_MEASURES];
    pick_limbs(scanner, picks, picked);
    for (unsigned m = 0; m < scanner->out.measures; m++)
        limbs_join(&picked[m], picks->count, scanner->sums[m]);
    scanner->out.count = picks->count;
    return scanner_add(scanner, &scanner->out, err);
}

/* Adds those of the entries' rows that are in the block in hand. */
static bool add_block(struct scanner *scanner, struct entries entries, struct error *err) {
    const uint32_t first = scanner_place(scanner, scanner->page.starts[entries.first]),
                   end = scanner_place(scanner, scanner->page.starts[entries.end]);
    struct picks picks = {.rows = bits_and(scanner->passing, bits_between(first, end)),
                          .first = first};
    picks.count = bits_count(&picks.rows);
    picks.has_gaps = picks.count < end - first;
    if (!picks.count) return true;
    bool can_place;
    if (!prepare_to_place(scanner, &picks, &can_place, err)) return false;
    return can_place && place_rows(scanner, entries.first, &picks)
               ? effort_spend(&scanner->left_ns, (uint64_t)picks.count * ROW_NS, err)
               : add_keyed_rows(scanner, entries.first, &picks, err);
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
