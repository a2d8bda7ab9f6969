#include "storage/write/load_front.h"

#include "storage/base/time/clock.h"

enum { LONGEST_GAP_MS = 250, SMALLEST_SHARE = 8 /* of the average segment's rows */ };

static bool is_stray(const struct level *level, size_t i) {
    return SMALLEST_SHARE * level->count * level->items[i].segment->info.rows < level->rows;
}

void load_front_note(struct load_front *front, const struct level *risen) {
    if (!risen->count) return;
    size_t first = 0, last = risen->count - 1;
    while (is_stray(risen, first)) first++;
    while (is_stray(risen, last)) last--;
    front->from = window_start(TIER_MINUTE, risen->items[first].partition, 0);
    front->to = window_start(TIER_MINUTE, risen->items[last].partition + 1, 0);
    front->noted_ms = clock_steady_ms();
}

struct span load_front_span(const struct load_front *front) {
    if (clock_steady_ms() - front->noted_ms >= LONGEST_GAP_MS) return (struct span){0};
    return (struct span){.from = front->from, .to = front->to};
}
