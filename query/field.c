#include "query/field.h"

const char *field_name(const struct schema *schema, unsigned field) {
    return field_is_id(field) ? id_kind_name(field)
                              : schema->dimensions.items[field - ID_KINDS].name;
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
