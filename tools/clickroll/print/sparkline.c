#include "tools/clickroll/print/sparkline.h"

#include "storage/base/numbers.h"

#include <stdio.h>

enum { WIDEST = 72 };

/* A mean, so that a last bar with fewer rows doesn't dip. */
static double mean_of(json_t *rows, const char *key, size_t first, size_t count) {
    const size_t end = min_u64(first + count, json_array_size(rows));
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += json_number_value(json_object_get(json_array_get(rows, i), key));
    return sum / (double)(end - first);
}

/* The lowest bar is for zero alone. */
void sparkline_print(json_t *rows, const char *key) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t count = json_array_size(rows), step = divide_up(count, WIDEST);
    if (count < 2) return;
    double highest = 0;
    for (size_t i = 0; i < count; i += step)
        if (mean_of(rows, key, i, step) > highest) highest = mean_of(rows, key, i, step);
    putchar('\n');
    for (size_t i = 0; i < count; i += step) {
        const double mean = mean_of(rows, key, i, step);
        fputs(bars[mean > 0 ? (size_t)(1.5 + 6 * mean / highest) : 0], stdout);
    }
    putchar('\n');
}
