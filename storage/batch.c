#include "storage/batch.h"

#include <stdarg.h>
#include <stdio.h>

const char *reject_code_name(enum reject_code code) {
    static const char *const names[] = {
        [REJECT_MALFORMED] = "malformed",
        [REJECT_MISSING_FIELD] = "missing_field",
        [REJECT_BAD_VALUE] = "bad_value",
        [REJECT_UNALIGNED] = "unaligned",
        [REJECT_FUTURE] = "future",
        [REJECT_OWNER_CONFLICT] = "owner_conflict",
        [REJECT_EXPIRED] = "expired",
        [REJECT_OUT_OF_RANGE] = "out_of_range",
        [REJECT_UNKNOWN_FIELD] = "unknown_field",
    };
    return names[code];
}

void batch_init(struct batch *batch, const struct schema *schema, enum tier tier) {
    *batch = (struct batch){.tier = tier, .rows = rows_for(schema)};
}

void batch_free(struct batch *batch) {
    rows_free(&batch->rows);
    free(batch->ids.items);
    arena_free(&batch->texts);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) interner_free(&batch->values[d]);
    for (size_t i = 0; i < batch_listed_rejects(batch); i++) free(batch->rejects[i].message);
}

bool batch_add(struct batch *batch, const struct total *total, struct error *err) {
    struct rows *rows = &batch->rows;
    const size_t i = rows->count;
    if ((i == rows->capacity && !rows_reserve(rows, 64, err)) || !list_reserve(&batch->ids, 1, err))
        return false;
    for (unsigned k = KEY_DIMENSIONS; k < rows->keys; k++)
        rows->key[k][i] = total->codes[k - KEY_DIMENSIONS];
    const struct window window = window_at(batch->tier, total->start);
    rows->key[KEY_PARTITION][i] = window.partition;
    rows->key[KEY_SLOT][i] = window.slot;
    for (unsigned m = 0; m < rows->measures; m++) rows->measure[m][i] = total->measures[m];
    batch->ids.items[batch->ids.count++] = total->ids;
    rows->count++;
    return true;
}

/* The parser and the writer each reject in order of line, so the list is merged as it fills. */
void batch_reject(struct batch *batch, uint32_t line, enum reject_code code, const char *format,
                  ...) {
    size_t place = batch_listed_rejects(batch);
    batch->rejected++;
    if (place == MOST_LISTED_REJECTS) {
        if (line >= batch->rejects[place - 1].line) return;
        free(batch->rejects[--place].message);
    }
    for (; place > 0 && batch->rejects[place - 1].line > line; place--)
        batch->rejects[place] = batch->rejects[place - 1];
    struct reject *reject = &batch->rejects[place];
    *reject = (struct reject){line, code, NULL};
    va_list args;
    va_start(args, format);
    if (vasprintf(&reject->message, format, args) < 0) reject->message = NULL;
    va_end(args);
}

static bool recode(struct interner *ours, const struct text_list *theirs, uint32_t *column,
                   size_t count, struct error *err) {
    uint32_t *codes = allocate_raw(theirs->count, sizeof *codes, err);
    bool ok = codes != NULL;
    for (size_t i = 0; ok && i < theirs->count; i++)
        ok = interner_add(ours, theirs->items[i], &codes[i], err);
    for (size_t i = 0; ok && i < count; i++) column[i] = codes[column[i]];
    free(codes);
    return ok;
}

bool batch_append(struct batch *batch, struct batch *more, uint32_t lines_before,
                  struct error *err) {
    const struct rows *rows = &more->rows;
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        if (!recode(&batch->values[d], &more->values[d].texts, rows->key[KEY_DIMENSIONS + d],
                    rows->count, err))
            return false;
    if (!list_reserve(&batch->ids, rows->count, err) || !rows_append(&batch->rows, rows, err))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        batch->ids.items[batch->ids.count] = more->ids.items[i];
        batch->ids.items[batch->ids.count++].line += lines_before;
    }
    arena_take(&batch->texts, &more->texts);
    for (const struct reject *reject = more->rejects;
         reject < more->rejects + batch_listed_rejects(more); reject++)
        batch_reject(batch, reject->line + lines_before, reject->code, "%s",
                     reject->message ? reject->message : "");
    batch->rejected += more->rejected - batch_listed_rejects(more);
    return true;
}
