#include "ingest/clicks/rollup/packed.h"

static char *pack_number(char *out, uint64_t number, unsigned size) {
    while (size--) *out++ = (char)(number >> 8 * size);
    return out;
}

char *pack_text(char *out, struct text text) {
    *out++ = (char)text.size;
    return mempcpy(out, text.data, text.size);
}

static char *pack_reason(char *out, struct text reason) {
    out = mempcpy(out, reason.data, reason.size);
    *out = (char)reason.size;
    return out + 1;
}

static unsigned first_packed_measure(const struct click_format *format) {
    return click_format_has_counts(format) ? 0 : BUILT_IN_MEASURES;
}

char *pack_click(char out[LONGEST_SPILLED], const struct click *click, struct text reason,
                 const struct click_format *format) {
    const struct schema *schema = format->rules.schema;
    out = pack_text(out, click->id);
    *out++ = (char)click->kind;
    out = pack_number(out, (uint64_t)click->time.seconds, 5);
    out = pack_number(out, (uint64_t)click->time.nanoseconds, 4);
    *out++ = (char)!reason.size;
    out = pack_text(out, click->ids[ID_AD]);
    out = pack_text(out, click->ids[ID_ACCOUNT]);
    out = pack_text(out, click->ids[ID_CAMPAIGN]);
    for (unsigned d = 0; d < schema->dimensions.count; d++) out = pack_text(out, click->values[d]);
    for (unsigned m = first_packed_measure(format); m < schema->measures.count; m++) {
        const unsigned size = (unsigned)divide_up(bit_width(click->measures[m]), 8);
        *out++ = (char)size;
        out = pack_number(out, click->measures[m], size);
    }
    return pack_reason(out, reason);
}

char *pack_with_reason(char out[LONGEST_SPILLED], struct text body, struct text reason,
                       int dimension) {
    struct text rest = body_texts(body);
    for (int i = 0; dimension >= 0 && i < ID_KINDS + dimension; i++) unpack_text(&rest);
    char *end = mempcpy(out, body.data, (size_t)(rest.data - body.data));
    out[PACKED_VALID_AT] = (char)!reason.size;
    if (dimension >= 0) {
        unpack_text(&rest);
        end = pack_text(end, reason);
    }
    return pack_reason(mempcpy(end, rest.data, (size_t)(body_reason(body).data - rest.data)),
                       reason);
}

struct text unpack_values(struct text *texts, const struct schema *schema) {
    const char *const begin = texts->data;
    for (unsigned d = 0; d < schema->dimensions.count; d++) unpack_text(texts);
    return text_between(begin, texts->data);
}

bool unpack_amounts(struct text body, struct text measures, const struct click_format *format,
                    uint64_t amounts[MOST_MEASURES]) {
    const struct schema *schema = format->rules.schema;
    for (unsigned m = first_packed_measure(format); m < schema->measures.count; m++)
        amounts[m] = unpack_number(unpack_text(&measures));
    return click_format_has_counts(format) ||
           event_amounts(body_kind(body, format), body.data[PACKED_VALID_AT], schema, amounts);
}

bool body_amounts(struct text body, const struct click_format *format,
                  uint64_t amounts[MOST_MEASURES]) {
    struct text rest = body_texts(body);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) unpack_text(&rest);
    unpack_values(&rest, format->rules.schema);
    return unpack_amounts(body, rest, format, amounts);
}
