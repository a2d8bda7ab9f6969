#include "ingest/clicks/rollup/reason_counts.h"

#include "storage/base/text/json_writer.h"

enum { MOST_REASONS = 1000 };

bool reason_counts_add(struct reason_counts *reasons, struct text name, uint64_t count,
                       struct error *err) {
    uint32_t number;
    if (reasons->counts.count >= MOST_REASONS && !interner_find(&reasons->names, name, &number))
        name = TEXT("(others)");
    if (!list_reserve(&reasons->counts, 1, err) ||
        !interner_add(&reasons->names, name, &number, err))
        return false;
    if (number == reasons->counts.count) reasons->counts.items[reasons->counts.count++] = 0;
    reasons->counts.items[number] += count;
    return true;
}

bool reason_counts_add_all(struct reason_counts *all, const struct reason_counts *more,
                           struct error *err) {
    for (size_t i = 0; i < more->counts.count; i++)
        if (!reason_counts_add(all, more->names.texts.items[i], more->counts.items[i], err))
            return false;
    return true;
}

void reason_counts_free(struct reason_counts *reasons) {
    interner_free(&reasons->names);
    free(reasons->counts.items);
}

static int compare_names(const void *a, const void *b) {
    return text_compare(((const struct reason_count *)a)->name,
                        ((const struct reason_count *)b)->name);
}

struct reason_count *reason_counts_sort(const struct reason_counts *reasons, struct error *err) {
    struct reason_count *sorted = allocate(reasons->counts.count, sizeof *sorted, err);
    if (!sorted) return NULL;
    for (size_t i = 0; i < reasons->counts.count; i++)
        sorted[i] = (struct reason_count){reasons->names.texts.items[i], reasons->counts.items[i]};
    qsort(sorted, reasons->counts.count, sizeof *sorted, compare_names);
    return sorted;
}

void json_add_reasons(struct buffer *out, const struct reason_counts *reasons) {
    struct reason_count *sorted = reason_counts_sort(reasons, &(struct error){0});
    out->failed |= !sorted;
    json_open_object(out, "reasons");
    for (size_t i = 0; sorted && i < reasons->counts.count; i++) {
        json_add_text(out, NULL, sorted[i].name);
        buffer_add_char(out, ':');
        buffer_add_decimal(out, sorted[i].clicks);
    }
    json_close_object(out);
    free(sorted);
}
