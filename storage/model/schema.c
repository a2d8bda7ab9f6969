#include "storage/model/schema.h"

static void append(struct column_defs *defs, enum column_kind kind, struct text name) {
    struct column_def *def = &defs->items[defs->count++];
    *def = (struct column_def){.kind = kind};
    memcpy(def->name, name.data, name.size);
    if (kind == COLUMN_DIMENSION && text_is(name, "country")) def->letter_case = CASE_UPPER;
    if (kind == COLUMN_DIMENSION && text_is(name, "device")) def->letter_case = CASE_LOWER;
}

struct schema schema_default(void) {
    struct schema schema = {0};
    append(&schema.dimensions, COLUMN_DIMENSION, TEXT("country"));
    append(&schema.dimensions, COLUMN_DIMENSION, TEXT("device"));
    append(&schema.measures, COLUMN_MEASURE, TEXT("valid"));
    append(&schema.measures, COLUMN_MEASURE, TEXT("invalid"));
    return schema;
}

int column_defs_find(const struct column_defs *defs, struct text name) {
    for (unsigned i = 0; i < defs->count; i++)
        if (text_is(name, defs->items[i].name)) return (int)i;
    return -1;
}

static bool is_name(struct text name) {
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (!(c >= 'a' && c <= 'z') && (i == 0 || !(is_digit(c) || c == '_'))) return false;
    }
    return name.size > 0 && name.size <= LONGEST_NAME;
}

bool column_defs_add(struct column_defs *defs, enum column_kind kind, struct text name,
                     struct error *err) {
    if (!is_name(name))
        return error_set(err, ERR_INVALID,
                         "\"%.*s\" is not a name: use up to %d of a-z, 0-9 and _, a letter first",
                         TEXT_SHOWN(name), LONGEST_NAME);
    if (defs->count == MOST_DIMENSIONS)
        return error_set(
            err, ERR_INVALID,
            "there is no room for \"%.*s\": a store has up to %d dimensions, and up to "
            "%d measures besides valid and invalid",
            TEXT_SHOWN(name), MOST_DIMENSIONS, MOST_MEASURES - BUILT_IN_MEASURES);
    append(defs, kind, name);
    return true;
}

struct text apply_case(enum letter_case letter_case, struct text value, char room[LONGEST_VALUE]) {
    if (letter_case == CASE_KEPT || value.size > LONGEST_VALUE) return value;
    for (size_t i = 0; i < value.size; i++)
        room[i] = (letter_case == CASE_UPPER ? ascii_upper : ascii_lower)(value.data[i]);
    return (struct text){room, value.size};
}

static bool starts_with(const struct column_defs *defs, const struct column_defs *prefix) {
    for (unsigned i = 0; i < prefix->count; i++)
        if (i >= defs->count || strcmp(defs->items[i].name, prefix->items[i].name) != 0)
            return false;
    return true;
}

static void list_names(struct buffer *out, const struct column_defs *defs, unsigned first) {
    for (unsigned i = first; i < defs->count; i++)
        buffer_printf(out, "%s%s", i > first ? ", " : "", defs->items[i].name);
}

static bool differ(const char *what, const struct column_defs *wished,
                   const struct column_defs *stored, unsigned first, const char *remedy,
                   struct error *err) {
    struct buffer theirs = {0}, ours = {0};
    list_names(&theirs, wished, first);
    list_names(&ours, stored, first);
    error_set(err, ERR_INVALID, "the config's %s [%s] differ from the stored ones [%s]: %s", what,
              buffer_string(&theirs), buffer_string(&ours), remedy);
    buffer_free(&theirs);
    buffer_free(&ours);
    return false;
}

bool schema_evolve(struct schema *stored, const struct schema_wish *wish, struct error *err) {
    const struct column_defs *dimensions = &wish->schema.dimensions,
                             *measures = &wish->schema.measures;
    if (wish->names_dimensions && !(starts_with(dimensions, &stored->dimensions) &&
                                    dimensions->count == stored->dimensions.count))
        return differ("dimensions", dimensions, &stored->dimensions, 0,
                      "they are part of every key, so other ones need a new data directory", err);
    if (!wish->names_measures) return true;
    if (!starts_with(measures, &stored->measures))
        return differ("measures", measures, &stored->measures, BUILT_IN_MEASURES,
                      "measures may only be appended", err);
    for (unsigned i = 0; i < measures->count; i++)
        if (column_defs_find(&stored->dimensions, text_of(measures->items[i].name)) >= 0)
            return error_set(err, ERR_INVALID, "the measure \"%s\" has the name of a dimension",
                             measures->items[i].name);
    stored->measures = *measures;
    return true;
}

static void encode_names(const struct column_defs *defs, struct buffer *out) {
    buffer_add_varint(out, defs->count);
    for (unsigned i = 0; i < defs->count; i++) buffer_add_sized(out, text_of(defs->items[i].name));
}

static void decode_names(struct column_defs *defs, enum column_kind kind, struct cursor *in) {
    struct error ignored;
    defs->count = 0;
    for (unsigned left = cursor_bounded(in, MOST_DIMENSIONS); left > 0; left--)
        in->failed |= !column_defs_add(defs, kind, cursor_sized(in), &ignored);
}

void schema_encode(const struct schema *schema, struct buffer *out) {
    encode_names(&schema->dimensions, out);
    encode_names(&schema->measures, out);
}

void schema_decode(struct schema *schema, struct cursor *in) {
    decode_names(&schema->dimensions, COLUMN_DIMENSION, in);
    decode_names(&schema->measures, COLUMN_MEASURE, in);
    in->failed |= schema->measures.count < BUILT_IN_MEASURES;
}
