#include "http/api/request/page_parse.h"

#include "storage/base/text/suggest.h"

const char *group_name(const struct schema *schema, unsigned group) {
    if (!group_is_clock(group)) return field_name(schema, group);
    const char *prefixed =
        group == GROUP_WEEKDAY ? OWN_NAME_PREFIX "weekday" : OWN_NAME_PREFIX "hour_of_day";
    const struct text plain = text_of(prefixed + strlen(OWN_NAME_PREFIX));
    const bool is_stored = column_defs_find(&schema->dimensions, plain) >= 0 ||
                           column_defs_find(&schema->measures, plain) >= 0;
    return is_stored ? prefixed : plain.data;
}

/* Returns how many there are. */
static unsigned list_figures(const struct figures *figures, const char **names) {
    for (unsigned figure = 0; figure < figure_count(figures); figure++)
        names[figure] = figure_name(figures, figure);
    return figure_count(figures);
}

static bool read_sort_key(const struct report_spec *spec, struct text word, struct sort_key *key,
                          struct error *err) {
    const unsigned groups = spec->query.group_count;
    const char *names[MOST_SORT_KEYS] = {"bucket"};
    for (unsigned g = 0; g < groups; g++)
        names[1 + g] = group_name(spec->figures->schema, spec->query.groups[g]);
    const unsigned count = 1 + groups + list_figures(spec->figures, names + 1 + groups);
    unsigned index;
    key->descends = text_skip(&word, "-");
    if (!choose_word(word, names, count, &index, err)) return false;
    key->kind = !index ? SORT_BY_BUCKET : index <= groups ? SORT_BY_GROUP : SORT_BY_FIGURE;
    key->index = !index ? 0 : index <= groups ? index - 1 : index - 1 - groups;
    return true;
}

static bool read_order(struct report_spec *spec, struct text list, struct error *err) {
    struct page_spec *page = &spec->page;
    while (list.data) {
        const struct text word = text_trim(text_split(&list, ','));
        struct sort_key key;
        if (!read_sort_key(spec, word, &key, err)) return false;
        for (unsigned i = 0; i < page->key_count; i++)
            if (page->keys[i].kind == key.kind && page->keys[i].index == key.index)
                return error_set(err, ERR_INVALID, "%.*s is listed twice", TEXT_SHOWN(word));
        page->keys[page->key_count++] = key;
    }
    return true;
}

static bool read_condition(const struct figures *figures, struct text text,
                           struct condition *condition, struct error *err) {
    struct text name = {text.data, 0};
    while (name.size < text.size && !strchr("<>=!", text.data[name.size])) name.size++;
    struct text rest = text_after(text, name.size);
    condition->allows_below = text_skip(&rest, "<");
    condition->allows_above = !condition->allows_below && text_skip(&rest, ">");
    condition->allows_equal = text_skip(&rest, "=");
    if (condition->allows_below == condition->allows_above ||
        !fraction_parse(text_trim(rest), &condition->bound))
        return error_set(err, ERR_INVALID,
                         "\"%.*s\" is not a comparison such as valid>=100: a measure or a ratio, "
                         "then >, >=, < or <=, then a number from 0 up",
                         TEXT_SHOWN(text));
    const char *names[MOST_FIGURES];
    return choose_word(text_trim(name), names, list_figures(figures, names), &condition->figure,
                       err);
}

static bool read_having(struct report_spec *spec, struct text list, struct error *err) {
    struct page_spec *page = &spec->page;
    while (list.data) {
        if (page->condition_count == MOST_CONDITIONS)
            return error_set(err, ERR_INVALID, "there may be at most %d comparisons",
                             MOST_CONDITIONS);
        if (!read_condition(spec->figures, text_split(&list, ','),
                            &page->conditions[page->condition_count++], err))
            return false;
    }
    return true;
}

bool take_page(struct report_spec *spec, struct parameters *parameters, struct error *err) {
    struct page_spec *page = &spec->page;
    return (read_order(spec, parameters_take(parameters, "order"), err) ||
            error_wrap(err, "order")) &&
           (read_having(spec, parameters_take(parameters, "having"), err) ||
            error_wrap(err, "having")) &&
           parameters_take_number(parameters, "limit", 1, LARGEST_OFFSET, &page->limit, err) &&
           parameters_take_number(parameters, "offset", 0, LARGEST_OFFSET, &page->offset, err);
}
