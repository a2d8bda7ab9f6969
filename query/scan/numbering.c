#include "query/scan/numbering.h"

#include "storage/model/recode.h"

#include <stdlib.h>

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
    interner_free(&numbering->values);
    if (numbering->charged_bytes) allowance_return(numbering->allowance, numbering->charged_bytes);
}

/* Counts what the values take by now, and `more` bytes, against the query's memory. */
static bool charge(struct numbering *numbering, size_t values_before, size_t more,
                   struct error *err) {
    enum { BYTES_PER_VALUE = 96 };
    more += BYTES_PER_VALUE * (numbering->values.texts.count - values_before);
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
    const size_t before = numbering->values.texts.count;
    const bool ok =
        interner_add(&numbering->values, value, number, err) && charge(numbering, before, 0, err);
    pthread_mutex_unlock(&numbering->lock);
    return ok;
}

static bool number_all(struct numbering *numbering, const struct open_segment *opened,
                       uint32_t **numbers, struct error *err) {
    enum { STEP = 64 };
    const uint32_t count = opened->dictionaries[numbering->dimension].count;
    const size_t before = numbering->values.texts.count;
    *numbers = allocate_raw(count, sizeof **numbers, err);
    bool ok = *numbers != NULL;
    for (uint32_t first = 0; ok && first < count; first += STEP) {
        const uint32_t step = min_u32(count - first, STEP);
        struct text values[STEP];
        char rooms[STEP][LONGEST_VALUE];
        for (uint32_t i = 0; ok && i < step; i++)
            ok = read_value(numbering, opened, first + i, rooms[i], &values[i], err);
        ok = ok && recode_map_to_interner(values, step, &numbering->values, *numbers + first, err);
    }
    return ok && charge(numbering, before, count * sizeof **numbers, err);
}

bool numbering_fill(struct numbering *numbering, const struct plan *plan, struct error *err) {
    numbering->by_read = allocate(plan->reads.count, sizeof *numbering->by_read, err);
    bool ok = numbering->by_read != NULL;
    while (ok && numbering->read_count < plan->reads.count) {
        struct segment *segment = plan->reads.items[numbering->read_count].segment;
        struct open_segment *opened;
        if (!segment_open(segment, &opened, err)) return false;
        ok = number_all(numbering, opened, &numbering->by_read[numbering->read_count++], err);
        ok = segment_close(opened, ok, err);
    }
    return ok;
}
