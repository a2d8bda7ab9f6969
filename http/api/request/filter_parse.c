#include "http/api/request/filter_parse.h"

static bool add_value(struct filter *filter, const struct schema *schema, struct text value,
                      struct error *err) {
    const bool is_id = field_is_id(filter->field);
    const char *name = field_name(schema, filter->field);
    /* An id may have spaces around it, but in a list they are more often just spacing. */
    const struct text trimmed = text_trim(value);
    if (is_id && trimmed.size && trimmed.size < value.size &&
        !add_value(filter, schema, trimmed, err))
        return false;
    if (!is_id) value = trimmed;
    const char *fault =
        value.size ? text_fault(value, is_id) : "is empty; write null for the unknown value";
    if (fault)
        return error_set(err, ERR_INVALID, "%s: the value \"%.*s\" %s", name, TEXT_SHOWN(value),
                         fault);
    if (is_id ? filter->field != ID_AD && text_is(value, "null") : means_unknown(value))
        value = TEXT("");
    char room[LONGEST_VALUE];
    return interner_add(&filter->values, apply_case(field_case(schema, filter->field), value, room),
                        &(uint32_t){0}, err);
}

/* Commas separate the values; \, and \\ stand for a comma and a backslash. */
static bool add_values(struct filter *filter, const struct schema *schema, struct text list,
                       struct error *err) {
    struct buffer value = {0};
    bool ok = true;
    for (size_t i = 0; ok && i <= list.size; i++) {
        if (i == list.size || list.data[i] == ',') {
            ok = buffer_check(&value, err) && add_value(filter, schema, buffer_text(&value), err);
            value.size = 0;
            continue;
        }
        i += list.data[i] == '\\' && i + 1 < list.size &&
             (list.data[i + 1] == ',' || list.data[i + 1] == '\\');
        buffer_add_char(&value, list.data[i]);
    }
    buffer_free(&value);
    return ok;
}

/* Those on the fields below `end`. */
static bool take_fields(struct filters *filters, const struct schema *schema, unsigned end,
                        struct parameters *parameters, struct error *err) {
    for (unsigned field = 0; field < end; field++) {
        for (int negated = 0; negated <= 1; negated++) {
            char name[LONGEST_NAME + 2];
            stpcpy(stpcpy(name, field_name(schema, field)), negated ? "!" : "");
            struct text list = parameters_take(parameters, name);
            if (!list.data) continue;
            struct filter *filter = filters_add(filters, field, negated, err);
            if (!filter || !add_values(filter, schema, list, err)) return false;
        }
    }
    return true;
}

bool filters_take(struct filters *filters, const struct schema *schema,
                  struct parameters *parameters, struct error *err) {
    return take_fields(filters, schema, field_count(schema), parameters, err);
}

bool filters_take_owners(struct filters *filters, const struct schema *schema,
                         struct parameters *parameters, struct error *err) {
    return take_fields(filters, schema, ID_AD, parameters, err);
}

bool filters_parse(struct filters *filters, const struct schema *schema, struct text query_string,
                   struct error *err) {
    struct parameters parameters = {0};
    bool ok =
        parameters_parse(&parameters, query_string, err) &&
        filters_take(filters, schema, &parameters, err) &&
        parameters_check_taken(&parameters, "only an id or a dimension can be filtered by", err);
    parameters_free(&parameters);
    return ok;
}
