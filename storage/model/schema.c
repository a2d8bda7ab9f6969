#include "storage/model/schema.h"

#include "storage/base/numbers.h"
#include "storage/base/text/suggest.h"
#include "storage/base/time/calendar.h"
#include "storage/base/time/instant.h"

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

bool schema_find_measure(const struct schema *schema, struct text name, unsigned *measure,
                         struct error *err) {
    const char *names[MOST_MEASURES];
    for (unsigned m = 0; m < schema->measures.count; m++) names[m] = schema->measures.items[m].name;
    return choose_word(name, names, schema->measures.count, measure, err);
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

/* A stored dimension keeps its `since` if the config gives only its name. */
static bool evolve_dimensions(struct column_defs *stored, const struct column_defs *wished,
                              struct error *err) {
    if (!starts_with(wished, stored))
        return differ("dimensions", wished, stored, 0,
                      "they are part of every key, so they may only be appended, with since", err);
    for (unsigned d = 0; d < stored->count; d++) {
        const struct column_def *def = &stored->items[d];
        if (wished->items[d].since && wished->items[d].since != def->since)
            return error_set(err, ERR_INVALID,
                             "the since of the dimension \"%s\" is stored as %s, and can't change",
                             def->name, def->since ? instant_utc(def->since).text : "none");
    }
    for (; stored->count < wished->count; stored->count++)
        stored->items[stored->count] = wished->items[stored->count];
    return true;
}

static bool evolve_measures(struct column_defs *stored, const struct column_defs *wished,
                            struct error *err) {
    if (!starts_with(wished, stored))
        return differ(
            "measures", wished, stored, BUILT_IN_MEASURES,
            "measures may only be appended; to bill a stored one, keep its name and give it \"money\":true",
            err);
    for (unsigned m = 0; m < stored->count; m++)
        if (wished->items[m].decimals != stored->items[m].decimals)
            return error_set(
                err, ERR_INVALID,
                "the measure \"%s\" is stored with \"decimals\":%u, which can't change "
                "to %u; for another scale, append a measure with another name",
                stored->items[m].name, stored->items[m].decimals, wished->items[m].decimals);
    *stored = *wished;
    return true;
}

bool schema_evolve(struct schema *stored, const struct schema_wish *wish, struct error *err) {
    if ((wish->names_dimensions &&
         !evolve_dimensions(&stored->dimensions, &wish->schema.dimensions, err)) ||
        (wish->names_measures && !evolve_measures(&stored->measures, &wish->schema.measures, err)))
        return false;
    for (unsigned m = 0; m < stored->measures.count; m++)
        if (column_defs_find(&stored->dimensions, text_of(stored->measures.items[m].name)) >= 0)
            return error_set(err, ERR_INVALID, "the measure \"%s\" has the name of a dimension",
                             stored->measures.items[m].name);
    return true;
}

bool schema_check_since(const struct schema *schema, unsigned first_new, int64_t newest_minute,
                        int64_t now, struct error *err) {
    for (unsigned d = first_new; d < schema->dimensions.count; d++) {
        const struct column_def *def = &schema->dimensions.items[d];
        if (def->since > newest_minute) continue;
        const int64_t hour = round_up(max_i64(newest_minute, now) + 1, HOUR_SECONDS);
        return error_set(
            err, ERR_INVALID,
            "the config's dimensions differ from the stored ones: \"%s\" is new, so it "
            "needs a since that is a whole UTC hour after the newest stored minute "
            "(%s). Write {\"name\": \"%s\", \"since\": \"%s\"}",
            def->name, newest_minute ? instant_utc(newest_minute).text : "none yet", def->name,
            instant_utc(hour).text);
    }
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

void schema_encode_traits(const struct schema *schema, struct buffer *out) {
    for (unsigned d = 0; d < schema->dimensions.count; d++)
        buffer_add_varint(out, (uint64_t)schema->dimensions.items[d].since);
    for (unsigned m = 0; m < schema->measures.count; m++) {
        buffer_add_varint(out, schema->measures.items[m].decimals);
        buffer_add_varint(out, schema->measures.items[m].money);
    }
}

void schema_decode_traits(struct schema *schema, struct cursor *in) {
    for (unsigned d = 0; d < schema->dimensions.count; d++)
        schema->dimensions.items[d].since = (int64_t)(cursor_varint(in) & INT64_MAX);
    for (unsigned m = 0; m < schema->measures.count; m++) {
        schema->measures.items[m].decimals = cursor_bounded(in, MOST_DECIMALS);
        schema->measures.items[m].money = cursor_bounded(in, MONEY_YES);
    }
}
