#include "query/scan/groups.h"

#include "query/result/sums.h"

#include <assert.h>

enum {
    CHUNK_ROWS = 256,
    ALWAYS_DENSE_CELLS = 16 << 10,
    CELLS_PER_ROW = 8,
    MOST_RESERVED_GROUPS = 1 << 20,
    LARGEST_ARRAY_BYTES = 128 << 20
};

static bool charge(struct groups *groups, size_t bytes, struct error *err) {
    if (!allowance_take(groups->shape->allowance, bytes, err)) return false;
    groups->charged_bytes += bytes;
    return true;
}

uint64_t groups_array_cells(const struct group_shape *shape) {
    const uint64_t most_cells =
        min_u64(max_u64(ALWAYS_DENSE_CELLS, CELLS_PER_ROW * shape->expected_rows),
                LARGEST_ARRAY_BYTES / (shape->measures * sizeof(uint64_t)));
    uint64_t cells = 1;
    for (unsigned k = 0; k < shape->keys && cells <= most_cells; k++) cells *= shape->bounds[k];
    return cells <= most_cells ? cells : 0;
}

bool groups_init(struct groups *groups, const struct group_shape *shape, struct error *err) {
    *groups = (struct groups){.shape = shape,
                              .listed = {.keys = shape->keys, .measures = shape->measures}};
    const size_t cell_bytes = shape->measures * sizeof *groups->cells;
    const uint64_t cells = groups_array_cells(shape);
    if (!cells) return true;
    if (!charge(groups, cells * cell_bytes, err)) return false;
    groups->cells = allocate(cells, cell_bytes, err);
    groups->cell_count = cells;
    return groups->cells != NULL;
}

void groups_free(struct groups *groups) {
    if (groups->charged_bytes) allowance_return(groups->shape->allowance, groups->charged_bytes);
    free(groups->cells);
    free(groups->slots);
    rows_free(&groups->listed);
    *groups = (struct groups){0};
}

/* A few rows go through each step together, so that one's store doesn't hold up the next's load. */
static inline void add_to_cells(uint64_t *all, size_t stride, const uint32_t *cells,
                                uint32_t values[MOST_MEASURES][BLOCK_VALUES], size_t count) {
    enum { GROUP = 8 };
    size_t i = 0;
    for (; count - i >= GROUP; i += GROUP) {
        uint64_t *sums[GROUP];
        for (size_t j = 0; j < GROUP; j++) sums[j] = all + cells[i + j] * stride;
        for (size_t m = 0; m < stride; m++)
            for (size_t j = 0; j < GROUP; j++) sums[j][m] += values[m][i + j];
    }
    for (; i < count; i++)
        for (size_t m = 0; m < stride; m++) all[cells[i] * stride + m] += values[m][i];
}

VECTORISED bool groups_add_placed(struct groups *groups, const struct placed_rows *rows) {
    const size_t stride = groups->shape->measures, count = rows->count;
    const uint64_t most_added = (uint64_t)UINT32_MAX * BLOCK_VALUES;
    if (groups->ceiling >= SUM_OVERFLOWED - most_added) return false;
    uint32_t values[MOST_MEASURES][BLOCK_VALUES];
    for (size_t m = 0; m < stride; m++) {
        const struct limbs *limbs = &rows->measures[m];
        if (limbs->count > sizeof **values) return false;
        const uint8_t *bytes = limbs->bytes[0] + rows->first;
        for (size_t i = 0; i < count; i++) values[m][i] = bytes[i];
        for (unsigned l = 1; l < limbs->count; l++) {
            bytes = limbs->bytes[l] + rows->first;
            for (size_t i = 0; i < count; i++) values[m][i] |= (uint32_t)bytes[i] << 8 * l;
        }
    }
    groups->ceiling += most_added;
    if (stride == BUILT_IN_MEASURES)
        add_to_cells(groups->cells, BUILT_IN_MEASURES, rows->cells, values, count);
    else
        add_to_cells(groups->cells, stride, rows->cells, values, count);
    return true;
}

/* False, with nothing added, if a key is out of its bounds. */
VECTORISED static bool add_to_array(struct groups *groups, const struct rows *rows) {
    const struct group_shape *shape = groups->shape;
    const size_t count = rows->count;
    uint32_t cells[CHUNK_ROWS], outside = 0;
    for (size_t i = 0; i < count; i++) outside |= (cells[i] = rows->key[0][i]) >= shape->bounds[0];
    for (unsigned k = 1; k < shape->keys; k++) {
        const uint32_t *keys = rows->key[k], bound = shape->bounds[k];
        for (size_t i = 0; i < count; i++) {
            outside |= keys[i] >= bound;
            cells[i] = cells[i] * bound + keys[i];
        }
    }
    if (outside) return false;
    const size_t stride = shape->measures;
    /* A large array is mostly out of the cache (bench: full_scan). */
    for (size_t i = 0; i < count; i++) prefetch(groups->cells + cells[i] * stride);
    uint64_t all_bits = groups->ceiling;
    for (unsigned m = 0; m < stride; m++) {
        uint64_t *sums = groups->cells + m;
        const uint64_t *values = rows->measure[m];
        for (size_t i = 0; i < count; i++)
            all_bits |= sums[cells[i] * stride] = sum_add(sums[cells[i] * stride], values[i]);
    }
    groups->ceiling = min_u64(all_bits, SUM_OVERFLOWED);
    return true;
}

static bool grow_list(struct groups *groups, size_t more, struct error *err) {
    struct rows *listed = &groups->listed;
    const size_t row_bytes = listed->keys * sizeof(uint32_t) + listed->measures * sizeof(uint64_t);
    return charge(groups, more * row_bytes, err) && rows_reserve(listed, more, err);
}

/* For up to CHUNK_ROWS more groups. */
static bool make_room(struct groups *groups, size_t count, struct error *err) {
    struct rows *listed = &groups->listed;
    if (listed->count + count > groups->shape->most_groups)
        return too_many_rows(groups->shape->most_groups, err);
    return listed->count + count <= listed->capacity ||
           grow_list(groups, max_u64(listed->capacity, CHUNK_ROWS), err);
}

/* Lists those of a chunk of cells that have a sum. */
VECTORISED static bool list_cells(struct groups *groups, uint32_t first, uint32_t end,
                                  struct error *err) {
    struct rows *listed = &groups->listed;
    const size_t stride = listed->measures;
    const uint64_t *all = groups->cells;
    uint32_t cells[CHUNK_ROWS];
    size_t count = 0;
    for (uint32_t cell = first; cell < end; cell++) {
        uint64_t any = all[cell * stride + MEASURE_VALID] | all[cell * stride + MEASURE_INVALID];
        for (size_t m = BUILT_IN_MEASURES; m < stride; m++) any |= all[cell * stride + m];
        cells[count] = cell;
        count += any != 0;
    }
    if (!count) return true;
    if (!make_room(groups, count, err)) return false;
    const struct rows out = rows_slice(listed, listed->count, listed->count + count);
    for (size_t m = 0; m < stride; m++)
        for (size_t i = 0; i < count; i++) out.measure[m][i] = all[cells[i] * stride + m];
    for (unsigned k = out.keys - 1; k > 0; k--) {
        const uint32_t bound = groups->shape->bounds[k];
        assert(bound > 0);                  /* or there would be no cells */
        const double inverse = 1.0 / bound; /* exact for numbers so small, and it vectorises */
        for (size_t i = 0; i < count; i++) {
            const uint32_t cell = cells[i];
            cells[i] = (uint32_t)(int32_t)(((int32_t)cell + 0.5) * inverse);
            out.key[k][i] = cell - cells[i] * bound;
        }
    }
    memcpy(out.key[0], cells, count * sizeof *cells);
    listed->count += count;
    return true;
}

bool groups_list(struct groups *groups, struct error *err) {
    const unsigned measures = groups->listed.measures;
    const uint32_t cell_count = (uint32_t)groups->cell_count;
    /* Room that stays unused costs less than copying a list that grows (bench: reports). */
    if (cell_count > ALWAYS_DENSE_CELLS && cell_count <= MOST_RESERVED_GROUPS &&
        !grow_list(groups, cell_count, err))
        return false;
    for (uint32_t first = 0; first < cell_count; first += CHUNK_ROWS)
        if (!list_cells(groups, first, min_u32(first + CHUNK_ROWS, cell_count), err)) return false;
    const size_t array_bytes = groups->cell_count * measures * sizeof *groups->cells;
    if (array_bytes) allowance_return(groups->shape->allowance, array_bytes);
    groups->charged_bytes -= array_bytes;
    free(groups->cells);
    groups->cells = NULL;
    groups->cell_count = 0;
    return true;
}

/* The slot of the group with row i's key, or the free one where it belongs. */
static uint32_t *find_slot(const struct groups *groups, const struct rows *rows, size_t i) {
    uint64_t hash = 0;
    for (unsigned k = 0; k < rows->keys; k++)
        hash = (hash + rows->key[k][i]) * UINT64_C(0x9e3779b97f4a7c15);
    for (hash = mix_bits(hash);; hash++) {
        uint32_t *slot = &groups->slots[hash & (groups->slot_count - 1)];
        if (!*slot || rows_compare(&groups->listed, *slot - 1, rows, i, rows->keys) == 0)
            return slot;
    }
}

static bool grow_table(struct groups *groups, size_t group_count, struct error *err) {
    const size_t slot_count = (size_t)2 << bit_width(group_count);
    if (!charge(groups, (slot_count - groups->slot_count) * sizeof *groups->slots, err))
        return false;
    uint32_t *slots = allocate(slot_count, sizeof *slots, err);
    if (!slots) return false;
    free(groups->slots);
    groups->slots = slots;
    groups->slot_count = slot_count;
    for (size_t i = 0; i < groups->listed.count; i++)
        *find_slot(groups, &groups->listed, i) = (uint32_t)i + 1;
    return true;
}

static bool add_to_table(struct groups *groups, const struct rows *rows, struct error *err) {
    struct rows *listed = &groups->listed;
    const size_t most = listed->count + rows->count;
    if (2 * most > groups->slot_count && !grow_table(groups, most, err)) return false;
    for (size_t i = 0; i < rows->count; i++) {
        uint64_t any = 0;
        for (unsigned m = 0; m < rows->measures; m++) any |= rows->measure[m][i];
        if (!any) continue;
        uint32_t *slot = find_slot(groups, rows, i);
        if (!*slot) {
            if (!make_room(groups, 1, err)) return false;
            for (unsigned k = 0; k < rows->keys; k++)
                listed->key[k][listed->count] = rows->key[k][i];
            for (unsigned m = 0; m < rows->measures; m++) listed->measure[m][listed->count] = 0;
            *slot = (uint32_t)++listed->count;
        }
        for (unsigned m = 0; m < rows->measures; m++)
            listed->measure[m][*slot - 1] =
                sum_add(listed->measure[m][*slot - 1], rows->measure[m][i]);
    }
    return true;
}

bool groups_add(struct groups *groups, const struct rows *rows, struct error *err) {
    if (rows->count <= CHUNK_ROWS && groups->cells && add_to_array(groups, rows)) return true;
    for (size_t begin = 0; begin < rows->count; begin += CHUNK_ROWS) {
        const struct rows chunk = rows_slice(rows, begin, min_u64(begin + CHUNK_ROWS, rows->count));
        if (groups->cells && add_to_array(groups, &chunk)) continue;
        if (!groups_list(groups, err) || !add_to_table(groups, &chunk, err)) return false;
    }
    return true;
}

VECTORISED bool groups_merge(struct groups *into, struct groups *from, struct error *err) {
    if (!into->cells || !from->cells)
        return groups_list(from, err) && groups_add(into, &from->listed, err);
    for (size_t i = 0; i < into->cell_count * into->shape->measures; i++)
        into->cells[i] = sum_add(into->cells[i], from->cells[i]);
    into->ceiling = sum_add(into->ceiling, from->ceiling);
    return true;
}
