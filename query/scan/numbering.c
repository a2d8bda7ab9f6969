#include "query/scan/numbering.h"

#include "storage/model/recode.h"

#include <stdlib.h>

enum { STEP = 64 };

void numbering_init(struct numbering *numbering, const struct schema *schema, unsigned dimension,
                    struct allowance *allowance) {
    *numbering = (struct numbering){.dimension = dimension,
                                    .letter_case = field_case(schema, ID_KINDS + dimension),
                                    .allowance = allowance};
    pthread_mutex_init(&numbering->lock, NULL);
}

void numbering_free(struct numbering *numbering) {
    for (size_t i = 0; i < numbering->read_count; i++) free(numbering->by_read[i]);
    free(numbering->by_read);
    if (numbering->base) segment_unpin(numbering->base);
    interner_free(&numbering->others);
    if (numbering->charged_bytes) allowance_return(numbering->allowance, numbering->charged_bytes);
}

static const struct dictionary *base_dictionary(const struct numbering *numbering) {
    return &numbering->base->dictionaries[numbering->dimension];
}

bool numbering_copy_value(const struct numbering *numbering, uint32_t number, struct arena *arena,
                          struct text *value, struct error *err) {
    if (number >= numbering->base_count)
        *value = numbering->others.texts.items[number - numbering->base_count];
    else if (!dictionary_value(base_dictionary(numbering), number, value, err))
        return false;
    return text_copy(arena, value, err);
}

/* Counts what the values take by now, and `more` bytes, against the query's memory. */
static bool charge(struct numbering *numbering, size_t values_before, size_t more,
                   struct error *err) {
    enum { BYTES_PER_VALUE = 96 };
    more += BYTES_PER_VALUE * (numbering->others.texts.count - values_before);
    if (more && !allowance_take(numbering->allowance, more, err)) return false;
    numbering->charged_bytes += more;
    return true;
}

static bool read_value(const struct numbering *numbering, const struct open_segment *opened,
                       uint32_t code, char room[LONGEST_VALUE], struct text *value,
                       struct error *err) {
    if (!dictionary_value(&opened->dictionaries[numbering->dimension], code, value, err))
        return false;
    *value = apply_case(numbering->letter_case, *value, room);
    return true;
}

bool numbering_add(struct numbering *numbering, const struct open_segment *opened, uint32_t code,
                   uint32_t *number, struct error *err) {
    struct text value;
    char room[LONGEST_VALUE];
    if (!read_value(numbering, opened, code, room, &value, err)) return false;
    pthread_mutex_lock(&numbering->lock);
    const size_t before = numbering->others.texts.count;
    const bool ok =
        interner_add(&numbering->others, value, number, err) && charge(numbering, before, 0, err);
    pthread_mutex_unlock(&numbering->lock);
    return ok;
}

/* Numbers up to STEP codes, [first, end). Both dictionaries are sorted, so each search of the base
 * starts where the last one stopped, which `base_code` keeps from one call to the next. */
static bool number_step(struct numbering *numbering, const struct open_segment *opened,
                        uint32_t first, uint32_t end, uint32_t *base_code, uint32_t *numbers,
                        struct error *err) {
    struct text lacking[STEP] = {0};
    char rooms[STEP][LONGEST_VALUE];
    uint32_t codes[STEP], places[STEP], count = 0;
    for (uint32_t code = first; code < end; code++) {
        bool found = false;
        if (!read_value(numbering, opened, code, rooms[count], &lacking[count], err) ||
            (numbering->base &&
             !dictionary_seek(base_dictionary(numbering), lacking[count], base_code, &found, err)))
            return false;
        if (found)
            numbers[code] = (*base_code)++;
        else
            codes[count++] = code;
    }
    if (!recode_map_to_interner(lacking, count, &numbering->others, places, err)) return false;
    for (uint32_t i = 0; i < count; i++) numbers[codes[i]] = numbering->base_count + places[i];
    return true;
}

static bool number_all(struct numbering *numbering, const struct open_segment *opened,
                       uint32_t **numbers, struct error *err) {
    const uint32_t count = opened->dictionaries[numbering->dimension].count;
    const size_t before = numbering->others.texts.count;
    *numbers = allocate_raw(count, sizeof **numbers, err);
    bool ok = *numbers != NULL;
    if (opened == numbering->base)
        for (uint32_t code = 0; ok && code < count; code++) (*numbers)[code] = code;
    else
        for (uint32_t first = 0, base_code = 0; ok && first < count; first += STEP)
            ok = number_step(numbering, opened, first, min_u32(first + STEP, count), &base_code,
                             *numbers, err);
    return ok && charge(numbering, before, count * sizeof **numbers, err);
}

static bool choose_base(struct numbering *numbering, const struct plan *plan, struct error *err) {
    for (size_t i = 0; i < plan->reads.count; i++) {
        struct open_segment *opened, *unused;
        if (!segment_open(plan->reads.items[i].segment, &opened, err)) return false;
        unused = opened;
        if (opened->dictionaries[numbering->dimension].count > numbering->base_count) {
            unused = numbering->base;
            numbering->base = opened;
            numbering->base_count = base_dictionary(numbering)->count;
        }
        if (unused) segment_unpin(unused);
    }
    return true;
}

bool numbering_fill(struct numbering *numbering, const struct plan *plan, struct error *err) {
    numbering->by_read = allocate(plan->reads.count, sizeof *numbering->by_read, err);
    /* Where case is ignored, several codes may be one value. */
    bool ok = numbering->by_read &&
              (numbering->letter_case != CASE_KEPT || choose_base(numbering, plan, err));
    while (ok && numbering->read_count < plan->reads.count) {
        struct segment *segment = plan->reads.items[numbering->read_count].segment;
        struct open_segment *opened;
        if (!segment_open(segment, &opened, err)) return false;
        ok = number_all(numbering, opened, &numbering->by_read[numbering->read_count++], err);
        ok = segment_close(opened, ok, err);
    }
    return ok;
}
