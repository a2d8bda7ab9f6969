#include "storage/base/text/suggest.h"

#include "storage/base/buffer.h"
#include "storage/base/numbers.h"

#include <stdio.h>

enum { LONGEST_WORD = 31 };

/* The fewest letters to add, drop, change or swap. */
static size_t edit_distance(struct text a, struct text b) {
    uint64_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            edits[i][j] = i + j;
            if (!i || !j) continue;
            const bool differ = ascii_lower(a.data[i - 1]) != ascii_lower(b.data[j - 1]);
            edits[i][j] = min_u64(edits[i - 1][j - 1] + differ,
                                  1 + min_u64(edits[i - 1][j], edits[i][j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                edits[i][j] = min_u64(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    return edits[a.size][b.size];
}

static struct text without_dashes(struct text word) {
    while (text_skip(&word, "-")) continue;
    return word;
}

void suggestion_consider(struct suggestion *suggestion, const char *word) {
    const struct text typed = without_dashes(suggestion->typed),
                      known = without_dashes(text_of(word));
    if (typed.size > LONGEST_WORD || known.size > LONGEST_WORD) return;
    const bool is_start = typed.size >= 3 && strncmp(known.data, typed.data, typed.size) == 0;
    const size_t edits = edit_distance(typed, known);
    if (!is_start && edits > (known.size + 1) / 3) return;
    const size_t distance = is_start ? min_u64(2 * edits, 3) : 2 * edits; /* one slip is likelier */
    if (suggestion->best && distance >= suggestion->distance) return;
    suggestion->best = word;
    suggestion->distance = distance;
}

const char *suggestion_hint(struct suggestion *suggestion, const char *otherwise) {
    if (!suggestion->best) return otherwise;
    snprintf(suggestion->hint, sizeof suggestion->hint, "did you mean %s?", suggestion->best);
    return suggestion->hint;
}

bool choose_word(struct text typed, const char *const *words, unsigned count, unsigned *index,
                 struct error *err) {
    for (*index = 0; *index < count; ++*index)
        if (text_is(typed, words[*index])) return true;
    struct suggestion suggestion = {.typed = typed};
    struct buffer list = {0};
    for (unsigned i = 0; i < count; i++) {
        suggestion_consider(&suggestion, words[i]);
        buffer_printf(&list, "%s%s", i ? ", " : "", words[i]);
    }
    error_format(err, ERR_INVALID, "\"%.*s\" is not one of %.250s%s%s", TEXT_SHOWN(typed),
                 buffer_string(&list), suggestion.best ? "; " : "",
                 suggestion_hint(&suggestion, ""));
    buffer_free(&list);
    return false;
}
