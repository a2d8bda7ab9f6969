#include "query/field.h"

const char *field_name(const struct schema *schema, unsigned field) {
    return field_is_id(field) ? id_kind_name(field) : schema->dimensions.items[field - ID_KINDS];
}

void field_list_names(const struct schema *schema, struct buffer *out) {
    for (unsigned field = 0; field < field_count(schema); field++)
        buffer_printf(out, "%s%s", field ? ", " : "", field_name(schema, field));
}

bool field_find(const struct schema *schema, const char *parameter, struct text name,
                unsigned *field, struct error *err) {
    for (*field = 0; *field < field_count(schema); ++*field)
        if (text_is(name, field_name(schema, *field))) return true;
    struct buffer names = {0};
    field_list_names(schema, &names);
    error_set(err, ERR_INVALID, "%s: \"%.*s\" is not one of %s", parameter, TEXT_SHOWN(name),
              buffer_string(&names));
    buffer_free(&names);
    return false;
}

enum letter_case field_case(const struct schema *schema, unsigned field) {
    const char *name = field_name(schema, field);
    return strcmp(name, "country") == 0  ? CASE_UPPER
           : strcmp(name, "device") == 0 ? CASE_LOWER
                                         : CASE_KEPT;
}

struct text apply_case(enum letter_case letter_case, struct text value, char room[LONGEST_VALUE]) {
    if (letter_case == CASE_KEPT || value.size > LONGEST_VALUE) return value;
    for (size_t i = 0; i < value.size; i++)
        room[i] = (letter_case == CASE_UPPER ? ascii_upper : ascii_lower)(value.data[i]);
    return (struct text){room, value.size};
}
