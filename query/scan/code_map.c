#include "query/scan/code_map.h"

#define NOT_NUMBERED UINT32_MAX

bool code_map_enter(struct code_map *map, struct numbering *numbering,
                    const struct open_segment *opened, size_t read, struct error *err) {
    const struct dictionary *dictionary = &opened->dictionaries[numbering->dimension];
    const bool is_first = !map->numbering, is_small = dictionary->pages == 1;
    const uint32_t count_before = map->code_count;
    map->numbering = numbering;
    map->code_count = dictionary->count;
    if (numbering->by_read) {
        map->numbers = numbering->by_read[read];
        map->limit = 0;
        return true;
    }
    struct text bytes = TEXT("");
    if (is_small && !dictionary_bytes(dictionary, &bytes, err)) return false;
    if (is_small && count_before == map->code_count &&
        text_equal(bytes, buffer_text(&map->dictionary)))
        return true;
    if (!buffer_set(&map->dictionary, bytes, err) || !list_reserve(&map->own, map->code_count, err))
        return false;
    map->numbers = memset(map->own.items, 0xFF, map->code_count * sizeof *map->numbers);
    map->limit = 0;
    /* Numbers that are given in the order of the values spare the reply a sort. */
    return !(is_first && is_small) || code_map_complete(map, opened, err);
}

bool code_map_complete(struct code_map *map, const struct open_segment *opened, struct error *err) {
    uint32_t largest = 0;
    map->keeps_codes = true;
    for (uint32_t code = 0; code < map->code_count; code++) {
        uint32_t *number = &map->numbers[code];
        if (*number == NOT_NUMBERED && !numbering_add(map->numbering, opened, code, number, err))
            return false;
        largest = max_u32(largest, *number);
        map->keeps_codes &= *number == code;
    }
    map->limit = largest + 1;
    return true;
}

VECTORISED bool code_map_apply(struct code_map *map, const struct open_segment *opened,
                               const uint32_t *codes, size_t count, uint32_t *restrict out,
                               struct error *err) {
    uint32_t largest = 0, *numbers = map->numbers;
    for (size_t i = 0; i < count; i++) largest = max_u32(largest, codes[i]);
    if (largest >= map->code_count) return checked_file_damaged(&opened->file, "bad code", err);
    for (size_t i = 0; i < count; i++) out[i] = numbers[codes[i]];
    for (size_t i = 0; i < count; i++) largest = max_u32(largest, out[i]);
    for (size_t i = 0; largest == NOT_NUMBERED && i < count; i++) {
        if (numbers[codes[i]] == NOT_NUMBERED &&
            !numbering_add(map->numbering, opened, codes[i], &numbers[codes[i]], err))
            return false;
        out[i] = numbers[codes[i]];
    }
    return true;
}

void code_map_free(struct code_map *map) {
    free(map->own.items);
    buffer_free(&map->dictionary);
}
