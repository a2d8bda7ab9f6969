#include "ingest/clicks/line.h"

#include "ingest/parse/json/json.h"
#include "storage/base/text/json_writer.h"
#include "storage/base/time/instant.h"

static void write_time(struct buffer *out, struct instant time) {
    char *at = buffer_reserve(out, 2 * (size_t)INSTANT_BYTES);
    if (!at) return;
    *at++ = '"';
    at = date_format(at, time.seconds / DAY_SECONDS);
    *at++ = 'T';
    at = clock_face_format(at, (uint32_t)(time.seconds % DAY_SECONDS));
    if (time.nanoseconds) *at++ = '.';
    for (int rest = time.nanoseconds; rest; rest = rest % 100000000 * 10)
        *at++ = (char)('0' + rest / 100000000);
    buffer_advance(out, mempcpy(at, "Z\"", 2));
}

/* `nested` is an object or an array that the parser has checked. Its strings are written anew,
 * since they may have broken UTF-8 or half a surrogate pair, for which other tools would refuse the
 * whole file. */
static void write_nested(struct buffer *out, struct text nested) {
    struct json json = {.at = nested.data, .end = nested.data + nested.size};
    for (json_skip_space(&json); json.at < json.end; json_skip_space(&json)) {
        struct cell string;
        if (*json.at != '"')
            buffer_add_char(out, *json.at++);
        else if (json_any_value(&json, &string))
            json_write_text(out, string.text);
    }
    out->failed |= json.out_of_memory;
    arena_free(&json.strings);
}

static void write_cell(struct buffer *out, const struct cell *cell) {
    switch (cell->kind) {
    case CELL_NULL: buffer_add_string(out, "null"); break;
    case CELL_TEXT:
    case CELL_CSV: json_write_text(out, cell->text); break;
    case CELL_NESTED: write_nested(out, cell->text); break;
    default: buffer_add_text(out, cell->text);
    }
}

static void write_columns(struct buffer *out, const struct click *click,
                          const struct schema *schema) {
    static const enum id_kind order[] = {ID_AD, ID_ACCOUNT, ID_CAMPAIGN};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (!click->ids[order[i]].size) continue;
        json_key(out, id_kind_name(order[i]));
        json_write_id_text(out, click->ids[order[i]]);
    }
    for (unsigned d = 0; d < schema->dimensions.count; d++)
        if (click->values[d].size)
            json_add_text(out, schema->dimensions.items[d].name, click->values[d]);
    if (click->is_invalid) json_add_truth(out, "invalid", true);
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++) {
        const struct column_def *def = &schema->measures.items[m];
        if (click->given_measures >> m & 1)
            json_add_amount(out, def->name, click->measures[m], def->decimals);
    }
}

static void write_trait(struct buffer *out, const struct click *click, unsigned field,
                        struct trait_place place) {
    const struct text value = click_trait(click, field);
    const struct cell *cell = record_cell(click->record, field);
    const bool is_time =
        field == INPUT_SHOWN && click->has_shown && click->shown.seconds < END_OF_YEAR_9999;
    const bool is_nested = !value.size && cell && cell->kind == CELL_NESTED;
    const bool is_in_dimension =
        place.dimension != INPUT_UNKNOWN &&
        text_equal(value, click->values[place.dimension - INPUT_DIMENSIONS]);
    if (!place.free_name || !(is_time || is_nested || (value.size && !is_in_dimension))) return;
    json_key(out, place.free_name);
    if (is_nested)
        write_nested(out, cell->text);
    else if (is_time)
        write_time(out, click->shown);
    else
        json_write_text(out, value);
}

static bool would_be_read(const struct other_field *other, const struct click_format *format) {
    if (other->cell.kind == CELL_NESTED && names_match(other->name, TEXT("payload"))) return true;
    if (!other->is_ignored) return false;
    const struct input_rules standard = input_rules_standard(format->rules);
    return input_field_find(&standard, other->name) != INPUT_UNKNOWN;
}

static void write_other(struct buffer *out, const struct other_field *other,
                        const struct click_format *format) {
    json_key(out, NULL);
    if (would_be_read(other, format)) {
        struct buffer name = {0};
        buffer_printf(&name, IGNORED_PREFIX "%.*s", TEXT_SHOWN(other->name));
        json_write_text(out, buffer_text(&name));
        out->failed |= name.failed;
        buffer_free(&name);
    } else {
        json_write_text(out, other->name);
    }
    buffer_add_char(out, ':');
    write_cell(out, &other->cell);
}

void click_line_write(struct buffer *out, const struct click *click,
                      const struct click_format *format, const struct recorder *recorder,
                      bool is_marked) {
    buffer_add_text(out, is_marked ? TEXT("{" STANDARD_NAMES_MARK) : TEXT("{"));
    json_add_text(out, "id", click->id);
    json_key(out, "time");
    write_time(out, click->time);
    write_columns(out, click, format->rules.schema);
    for (unsigned t = 0; t < TRAITS; t++)
        write_trait(out, click, FIRST_TRAIT + t, format->traits[t]);
    for (size_t i = 0; i < recorder->others.count; i++)
        write_other(out, &recorder->others.items[i], format);
    json_close_object(out);
}
