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
