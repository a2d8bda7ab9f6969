#include "storage/model/schema.h"

struct schema schema_default(void) {
    return (struct schema){{2, {"country", "device"}}, {BUILT_IN_MEASURES, {"valid", "invalid"}}};
}

int names_find(const struct names *names, struct text name) {
    for (unsigned i = 0; i < names->count; i++)
        if (text_is(name, names->items[i])) return (int)i;
    return -1;
}

static bool is_name(struct text name) {
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (!(c >= 'a' && c <= 'z') && (i == 0 || !(is_digit(c) || c == '_'))) return false;
    }
    return name.size > 0 && name.size <= LONGEST_NAME;
}

bool names_add(struct names *names, struct text name, struct error *err) {
    if (!is_name(name))
        return error_set(err, ERR_INVALID,
                         "\"%.*s\" is not a name: use up to %d of a-z, 0-9 and _, a letter first",
                         TEXT_SHOWN(name), LONGEST_NAME);
    if (names->count == MOST_DIMENSIONS)
        return error_set(
            err, ERR_INVALID,
            "there is no room for \"%.*s\": a store has up to %d dimensions, and up to "
            "%d measures besides valid and invalid",
            TEXT_SHOWN(name), MOST_DIMENSIONS, MOST_MEASURES - BUILT_IN_MEASURES);
    char *item = names->items[names->count++];
    memcpy(item, name.data, name.size);
    item[name.size] = '\0';
    return true;
}

static bool starts_with(const struct names *names, const struct names *prefix) {
    for (unsigned i = 0; i < prefix->count; i++)
        if (i >= names->count || strcmp(names->items[i], prefix->items[i]) != 0) return false;
    return true;
}

static void list_names(struct buffer *out, const struct names *names, unsigned first) {
    for (unsigned i = first; i < names->count; i++)
        buffer_printf(out, "%s%s", i > first ? ", " : "", names->items[i]);
}

static bool differ(const char *what, const struct names *wished, const struct names *stored,
                   unsigned first, const char *remedy, struct error *err) {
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
    const struct names *dimensions = &wish->schema.dimensions, *measures = &wish->schema.measures;
    if (wish->names_dimensions && !(starts_with(dimensions, &stored->dimensions) &&
                                    dimensions->count == stored->dimensions.count))
        return differ("dimensions", dimensions, &stored->dimensions, 0,
                      "they are part of every key, so other ones need a new data directory", err);
    if (!wish->names_measures) return true;
    if (!starts_with(measures, &stored->measures))
        return differ("measures", measures, &stored->measures, BUILT_IN_MEASURES,
                      "measures may only be appended", err);
    for (unsigned i = 0; i < measures->count; i++)
        if (names_find(&stored->dimensions, text_of(measures->items[i])) >= 0)
            return error_set(err, ERR_INVALID, "the measure \"%s\" has the name of a dimension",
                             measures->items[i]);
    stored->measures = *measures;
    return true;
}

static void encode_names(const struct names *names, struct buffer *out) {
    buffer_add_varint(out, names->count);
    for (unsigned i = 0; i < names->count; i++) buffer_add_sized(out, text_of(names->items[i]));
}

static void decode_names(struct names *names, struct cursor *in) {
    struct error ignored;
    names->count = 0;
    for (unsigned left = cursor_bounded(in, MOST_DIMENSIONS); left > 0; left--)
        in->failed |= !names_add(names, cursor_sized(in), &ignored);
}

void schema_encode(const struct schema *schema, struct buffer *out) {
    encode_names(&schema->dimensions, out);
    encode_names(&schema->measures, out);
}

void schema_decode(struct schema *schema, struct cursor *in) {
    decode_names(&schema->dimensions, in);
    decode_names(&schema->measures, in);
    in->failed |= schema->measures.count < BUILT_IN_MEASURES;
}
