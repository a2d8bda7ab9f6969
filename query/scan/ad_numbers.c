#include "query/scan/ad_numbers.h"

enum { WORD_BITS = 32 };

/* Only a damaged file can have an ordinal past the catalog's last. */
static uint32_t clamped(const struct ad_numbers *numbers, uint32_t ordinal) {
    return min_u32(ordinal, numbers->last_ordinal);
}

static bool mark_task(struct ad_numbers *numbers, const struct task *task,
                      struct directory_page *page, struct error *err) {
    struct open_segment *opened;
    if (!segment_open(task->read->segment, &opened, err)) return false;
    bool ok = true;
    for (uint32_t number = task->first_page; ok && number < task->end_page; number++) {
        ok = table_parse_page(&opened->table, number, page, err) &&
             table_decode_page(&opened->table, page, 1U << ID_AD, err);
        for (unsigned i = 0, count = ok ? page->count : 0; i < count; i++) {
            const uint32_t ad = clamped(numbers, page->ids[ID_AD][i]);
            numbers->words[ad / WORD_BITS].bits |= 1U << ad % WORD_BITS;
        }
    }
    return segment_close(opened, ok, err);
}

VECTORISED static bool list_ordinals(struct ad_numbers *numbers, size_t word_count,
                                     struct error *err) {
    uint32_t count = 0;
    for (struct ad_word *word = numbers->words; word < numbers->words + word_count; word++) {
        word->set_before = count;
        count += (uint32_t)__builtin_popcount(word->bits);
    }
    numbers->count = count;
    uint32_t *next = numbers->ordinals = allocate_raw(count, sizeof *next, err);
    for (uint32_t w = 0; next && w < word_count; w++)
        for (uint32_t bits = numbers->words[w].bits; bits; bits &= bits - 1)
            *next++ = w * WORD_BITS + (uint32_t)__builtin_ctz(bits);
    return next != NULL;
}

bool ad_numbers_make(struct ad_numbers *numbers, const struct tasks *tasks, uint32_t ad_count,
                     struct deadline deadline, struct error *err) {
    /* One more ordinal than the catalog has stands for any that it lacks. */
    const size_t word_count = ad_count / WORD_BITS + 1;
    numbers->last_ordinal = ad_count;
    numbers->words = allocate(word_count, sizeof *numbers->words, err);
    struct directory_page *page = numbers->words ? allocate_aligned(sizeof *page, err) : NULL;
    bool ok = page != NULL;
    for (size_t i = 0; ok && i < tasks->list.count; i++)
        ok = deadline_check(deadline, err) && mark_task(numbers, &tasks->list.items[i], page, err);
    free(page);
    if (!ok) return false;
    numbers->words[ad_count / WORD_BITS].bits |= 1U << ad_count % WORD_BITS;
    return list_ordinals(numbers, word_count, err);
}

void ad_numbers_free(struct ad_numbers *numbers) {
    free(numbers->words);
    free(numbers->ordinals);
}

VECTORISED void ad_numbers_apply(const struct ad_numbers *numbers, uint32_t *ads, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t ad = clamped(numbers, ads[i]);
        const struct ad_word word = numbers->words[ad / WORD_BITS];
        ads[i] = word.set_before +
                 (uint32_t)__builtin_popcount(word.bits & ((1U << ad % WORD_BITS) - 1));
    }
}
