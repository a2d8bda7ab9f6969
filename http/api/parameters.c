#include "http/api/parameters.h"

#include "storage/base/text/escape.h"

enum { MOST_PARAMETERS = 100 };

static bool decode(struct arena *arena, struct text raw, struct text *out, struct error *err) {
    struct buffer plain = {0};
    bool ok = unescape_url(&plain, raw, true) ||
              error_set(err, ERR_INVALID, "\"%.*s\" has a bad %% escape", TEXT_SHOWN(raw));
    *out = buffer_text(&plain);
    ok = ok && buffer_check(&plain, err) && text_copy(arena, out, err);
    buffer_free(&plain);
    return ok;
}

static bool add(struct parameters *parameters, struct text pair, struct error *err) {
    struct parameter added;
    if (!decode(&parameters->texts, text_split(&pair, '='), &added.name, err) ||
        !decode(&parameters->texts, pair, &added.value, err))
        return false;
    if (!added.value.size)
        return error_set(err, ERR_INVALID, "the parameter \"%.*s\" has no value",
                         TEXT_SHOWN(added.name));
    for (size_t i = 0; i < parameters->list.count; i++)
        if (text_equal(parameters->list.items[i].name, added.name))
            return error_set(err, ERR_INVALID, "the parameter \"%.*s\" is given twice",
                             TEXT_SHOWN(added.name));
    if (parameters->list.count == MOST_PARAMETERS)
        return error_set(err, ERR_INVALID, "there are more than %d parameters", MOST_PARAMETERS);
    return list_push(&parameters->list, added, err);
}

bool parameters_parse(struct parameters *parameters, struct text query_string, struct error *err) {
    while (query_string.data) {
        struct text pair = text_split(&query_string, '&');
        if (pair.size && !add(parameters, pair, err)) return false;
    }
    return true;
}

void parameters_free(struct parameters *parameters) {
    free(parameters->list.items);
    arena_free(&parameters->texts);
}

struct text parameters_take(struct parameters *parameters, const char *name) {
    for (size_t i = 0; i < parameters->list.count; i++) {
        struct parameter *found = &parameters->list.items[i];
        if (!text_is(found->name, name)) continue;
        struct text value = found->value;
        memmove(found, found + 1, (--parameters->list.count - i) * sizeof *found);
        return value;
    }
    return (struct text){0};
}

bool parameters_check_taken(const struct parameters *parameters, const char *known,
                            struct error *err) {
    return !parameters->list.count ||
           error_set(err, ERR_INVALID, "\"%.*s\" is not a parameter here; %s",
                     TEXT_SHOWN(parameters->list.items[0].name), known);
}

void parameters_strip_prefixes(struct parameters *parameters) {
    for (size_t i = 0; i < parameters->list.count; i++)
        text_skip(&parameters->list.items[i].name, "query.");
}
