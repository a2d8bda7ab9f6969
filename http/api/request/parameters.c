#include "http/api/request/parameters.h"

#include "storage/base/text/escape.h"
#include "storage/base/text/suggest.h"

#include <inttypes.h>

enum { MOST_PARAMETERS = 100 };

static bool decode(struct arena *arena, struct text raw, bool plus_is_space, struct text *out,
                   struct error *err) {
    struct buffer plain = {0};
    bool ok = unescape_url(&plain, raw, plus_is_space) ||
              error_set(err, ERR_INVALID, "\"%.*s\" has a bad %% escape", TEXT_SHOWN(raw));
    *out = buffer_text(&plain);
    ok = ok && buffer_check(&plain, err) && text_copy(arena, out, err);
    buffer_free(&plain);
    return ok;
}

static bool add(struct parameters *parameters, struct text pair, struct error *err) {
    struct parameter added;
    /* In field.time=date+hour, the + may join two names, and is left for that setting to judge. */
    if (!decode(&parameters->texts, text_split(&pair, '='), true, &added.name, err) ||
        !decode(&parameters->texts, pair, !text_starts_with(added.name, "field."), &added.value,
                err))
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
    buffer_free(&parameters->asked);
}

struct text parameters_take(struct parameters *parameters, const char *name) {
    if (parameters->list.count) buffer_add(&parameters->asked, name, strlen(name) + 1);
    for (size_t i = 0; i < parameters->list.count; i++) {
        struct parameter *found = &parameters->list.items[i];
        if (!text_is(found->name, name)) continue;
        struct text value = found->value;
        memmove(found, found + 1, (--parameters->list.count - i) * sizeof *found);
        return value;
    }
    return (struct text){0};
}

bool parameters_take_switch(struct parameters *parameters, const char *name, bool *out,
                            struct error *err) {
    const struct text value = parameters_take(parameters, name);
    *out = value.data && text_is(value, "true");
    return !value.data || *out || text_is(value, "false") ||
           error_set(err, ERR_INVALID, "%s must be true or false", name);
}

bool parameters_take_number(struct parameters *parameters, const char *name, uint64_t smallest,
                            uint64_t largest, uint64_t *out, struct error *err) {
    const struct text text = parameters_take(parameters, name);
    return !text.data || (text_to_u64(text, out) && *out >= smallest && *out <= largest) ||
           error_set(err, ERR_INVALID, "%s: \"%.*s\" is not a number from %" PRIu64 " to %" PRIu64,
                     name, TEXT_SHOWN(text), smallest, largest);
}

bool parameters_take_word(struct parameters *parameters, const char *name, const char *const *words,
                          unsigned count, unsigned *out, struct error *err) {
    const struct text text = parameters_take(parameters, name);
    return !text.data || choose_word(text, words, count, out, err) || error_wrap(err, "%s", name);
}

bool parameters_check_taken(const struct parameters *parameters, const char *known,
                            struct error *err) {
    if (!parameters->list.count) return true;
    struct suggestion suggestion = {.typed = parameters->list.items[0].name};
    const struct buffer *asked = &parameters->asked;
    for (size_t at = 0; at < asked->size; at += strlen(asked->data + at) + 1)
        if (!text_is(suggestion.typed, asked->data + at))
            suggestion_consider(&suggestion, asked->data + at);
    return error_set(err, ERR_INVALID, "\"%.*s\" is not a parameter here; %s",
                     TEXT_SHOWN(suggestion.typed), suggestion_hint(&suggestion, known));
}

void parameters_strip_prefixes(struct parameters *parameters) {
    for (size_t i = 0; i < parameters->list.count; i++)
        text_skip(&parameters->list.items[i].name, OWN_NAME_PREFIX);
}
