#include "ingest/clicks/packed.h"

static char *pack_number(char *out, uint64_t number, unsigned size) {
    while (size--) *out++ = (char)(number >> 8 * size);
    return out;
}

char *pack_text(char *out, struct text text) {
    *out++ = (char)text.size;
    return mempcpy(out, text.data, text.size);
}

char *pack_click(char out[LONGEST_SPILLED], const struct click *click,
                 const struct schema *schema) {
    out = pack_text(out, click->id);
    out = pack_number(out, (uint64_t)click->time.seconds, 5);
    out = pack_number(out, (uint64_t)click->time.nanoseconds, 4);
    *out++ = (char)!click->is_invalid;
    out = pack_text(out, click->ids[ID_AD]);
    out = pack_text(out, click->ids[ID_ACCOUNT]);
    out = pack_text(out, click->ids[ID_CAMPAIGN]);
    for (unsigned d = 0; d < schema->dimensions.count; d++) out = pack_text(out, click->values[d]);
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++) {
        const unsigned size = (unsigned)divide_up(bit_width(click->measures[m]), 8);
        *out++ = (char)size;
        out = pack_number(out, click->measures[m], size);
    }
    return out;
}

struct text unpack_values(struct text *texts, const struct schema *schema) {
    const char *const begin = texts->data;
    for (unsigned d = 0; d < schema->dimensions.count; d++) unpack_text(texts);
    return text_between(begin, texts->data);
}

void unpack_measures(struct text *texts, bool is_valid, const struct schema *schema,
                     uint64_t added[MOST_MEASURES]) {
    added[MEASURE_VALID] = is_valid;
    added[MEASURE_INVALID] = !is_valid;
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++) {
        const uint64_t value = unpack_number(unpack_text(texts));
        added[m] = is_valid || schema->measures.items[m].money != MONEY_YES ? value : 0;
    }
}

struct text body_measures(struct text body, const struct schema *schema,
                          uint64_t added[MOST_MEASURES]) {
    struct text rest = body_texts(body);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) unpack_text(&rest);
    unpack_values(&rest, schema);
    unpack_measures(&rest, body.data[PACKED_VALID_AT], schema, added);
    return rest;
}
