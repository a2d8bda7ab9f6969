#include "storage/model/batch.h"

#include "storage/model/recode.h"

#include <stdarg.h>
#include <stdio.h>

void batch_init(struct batch *batch, const struct schema *schema, enum tier tier) {
    *batch = (struct batch){.schema = schema, .tier = tier, .rows = rows_for(schema)};
}

void batch_free(struct batch *batch) {
    rows_free(&batch->rows);
    free(batch->profiles.items);
    free(batch->ignored_fingerprints.items);
    free(batch->ids.items);
    arena_free(&batch->texts);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) interner_free(&batch->values[d]);
    for (size_t i = 0; i < batch->rejects.count; i++) free(batch->rejects.items[i].message);
    free(batch->rejects.items);
    free(batch->sources.items);
    free(batch->unreadable.items);
}

bool batch_reserve(struct batch *batch, size_t more, struct error *err) {
    return rows_reserve(&batch->rows, more, err) &&
           list_reserve(&batch->ids, batch->rows.capacity - batch->rows.count, err) &&
           list_reserve(&batch->sources, batch->rows.capacity - batch->rows.count, err);
}

bool batch_add(struct batch *batch, const struct total *total, struct error *err) {
    struct rows *rows = &batch->rows;
    const size_t i = rows->count;
    if (i == rows->capacity && !batch_reserve(batch, 64, err)) return false;
    for (unsigned k = KEY_DIMENSIONS; k < rows->keys; k++)
        rows->key[k][i] = total->codes[k - KEY_DIMENSIONS];
    const struct window window = window_at(batch->tier, total->start);
    rows->key[KEY_PARTITION][i] = window.partition;
    rows->key[KEY_SLOT][i] = window.slot;
    for (unsigned m = 0; m < rows->measures; m++) rows->measure[m][i] = total->measures[m];
    batch->ids.items[batch->ids.count++] = total->ids;
    batch->sources.items[batch->sources.count++] = total->source;
    rows->count++;
    return true;
}

bool batch_set_ignored_fingerprints(struct batch *batch, size_t first, uint64_t fingerprint,
                                    struct error *err) {
    for (size_t row = batch->ignored_fingerprints.count; row < batch->rows.count; row++)
        if (!list_push(&batch->ignored_fingerprints, row < first ? 0 : fingerprint, err))
            return false;
    return true;
}

bool batch_add_profile(struct batch *batch, struct row_source source, const struct row_ids *ids,
                       const struct profile_update *update, struct error *err) {
    return list_push(&batch->sources, source, err) && list_push(&batch->ids, *ids, err) &&
           list_push(&batch->profiles, *update, err);
}

void batch_keep(struct batch *batch, const uint8_t *flags) {
    const size_t count = batch->rows.count;
    rows_keep(&batch->rows, flags);
    batch->ids.count = batch->sources.count = batch->rows.count;
    if (batch->rows.count == count) return;
    for (size_t i = 0, kept = 0; i < count; kept += flags[i++]) {
        batch->ids.items[kept] = batch->ids.items[i];
        batch->sources.items[kept] = batch->sources.items[i];
    }
}

static int compare_rejects(const void *left, const void *right) {
    const struct row_source *a = &((const struct reject *)left)->source,
                            *b = &((const struct reject *)right)->source;
    return a->line != b->line ? compare_u64(a->line, b->line)
                              : compare_u64((uintptr_t)a->text, (uintptr_t)b->text);
}

void batch_sort_rejects(struct batch *batch) { list_sort(&batch->rejects, compare_rejects); }

static void drop_middle_rejects(struct batch *batch) {
    batch_sort_rejects(batch);
    struct reject *const middle = batch->rejects.items + MOST_LISTED_REJECTS,
                         *const last =
                             batch->rejects.items + batch->rejects.count - MOST_LOGGED_REJECTS;
    for (struct reject *reject = middle; reject < last; reject++) free(reject->message);
    memmove(middle, last, MOST_LOGGED_REJECTS * sizeof *last);
    batch->rejects.count = MOST_LISTED_REJECTS + MOST_LOGGED_REJECTS;
}

/* Takes over the message. Without memory, the reject is only counted. */
static void keep_reject(struct batch *batch, struct reject reject) {
    struct error ignored;
    if (batch->rejects.count == (size_t)MOST_LOGGED_REJECTS / 4 * 5) drop_middle_rejects(batch);
    if (!list_push(&batch->rejects, reject, &ignored)) free(reject.message);
}

void batch_reject(struct batch *batch, struct row_source source, enum reject_code code,
                  const char *format, ...) {
    struct reject reject = {.source = source, .code = code};
    va_list args;
    va_start(args, format);
    if (vasprintf(&reject.message, format, args) < 0) reject.message = NULL;
    va_end(args);
    keep_reject(batch, reject);
    batch->rejected++;
    batch->rejected_by_code[code]++;
    if (batch->source) batch->source->note_reject(batch->source, source.line, code);
}

void batch_name_reject(struct batch *batch, struct row_source source, const struct row_ids *ids) {
    if (!batch->rejects.count) return;
    /* Without memory, the reject was not kept. */
    struct reject *last = &batch->rejects.items[batch->rejects.count - 1];
    if (last->source.text == source.text && last->source.line == source.line) last->named = *ids;
}

VECTORISED bool batch_count_partitions(const struct batch *batch, size_t *count,
                                       struct error *err) {
    const uint32_t *partitions = batch->rows.key[KEY_PARTITION];
    uint32_t first = UINT32_MAX, last = 0;
    for (size_t i = 0; i < batch->rows.count; i++) {
        first = min_u32(first, partitions[i]);
        last = max_u32(last, partitions[i]);
    }
    *count = batch->rows.count ? last - first + 1 : 0;
    if (*count <= 64) return true;
    uint8_t *has_rows = allocate(*count, 1, err);
    if (!has_rows) return false;
    *count = 0;
    for (size_t i = 0; i < batch->rows.count; i++) {
        *count += !has_rows[partitions[i] - first];
        has_rows[partitions[i] - first] = 1;
    }
    free(has_rows);
    return true;
}

static bool recode(struct interner *ours, const struct text_list *theirs, uint32_t *column,
                   size_t count, struct error *err) {
    uint32_t *map = allocate_raw(theirs->count, sizeof *map, err);
    const bool ok = map && recode_map_to_interner(theirs->items, theirs->count, ours, map, err);
    if (ok) recode_column(column, count, map);
    free(map);
    return ok;
}

static void keep_first(struct row_source *first, struct row_source later, uint32_t lines_before) {
    later.line += lines_before;
    if (!first->text && later.text) *first = later;
}

static bool append_doubts(struct batch *batch, const struct batch *more, uint32_t lines_before,
                          struct error *err) {
    keep_first(&batch->long_window, more->long_window, lines_before);
    keep_first(&batch->placeholder, more->placeholder, lines_before);
    if (more->ignored_fingerprints.count && !batch_set_ignored_fingerprints(batch, 0, 0, err))
        return false;
    for (size_t i = 0; i < more->ignored_fingerprints.count; i++)
        if (!list_push(&batch->ignored_fingerprints, more->ignored_fingerprints.items[i], err))
            return false;
    return true;
}

bool batch_append(struct batch *batch, struct batch *more, uint32_t lines_before,
                  struct error *err) {
    const struct rows *rows = &more->rows;
    if (!append_doubts(batch, more, lines_before, err)) return false;
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        if (!recode(&batch->values[d], &more->values[d].texts, rows->key[KEY_DIMENSIONS + d],
                    rows->count, err))
            return false;
    if (!batch_reserve(batch, rows->count, err) || !rows_append(&batch->rows, rows, err))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        batch->ids.items[batch->ids.count++] = more->ids.items[i];
        batch->sources.items[batch->sources.count] = more->sources.items[i];
        batch->sources.items[batch->sources.count++].line += lines_before;
    }
    arena_take(&batch->texts, &more->texts);
    batch->watermark = max_i64(batch->watermark, more->watermark);

    for (size_t i = 0; i < more->rejects.count; i++) {
        more->rejects.items[i].source.line += lines_before;
        keep_reject(batch, more->rejects.items[i]);
    }
    more->rejects.count = 0;
    batch->rejected += more->rejected;
    for (enum reject_code code = 0; code < REJECT_CODES; code++)
        batch->rejected_by_code[code] += more->rejected_by_code[code];
    return true;
}
