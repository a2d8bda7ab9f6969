/* The list of a reply with format=columns: an array for each column. */
#include "http/api/render/layout.h"
#include "http/api/reply.h"

#include <stdio.h>

static void write_epoch_seconds(int64_t instant, struct buffer *out) {
    if (instant < 0) buffer_add_char(out, '-');
    buffer_add_decimal(out, (uint64_t)labs(instant));
}

static void write_cell(const struct answer *answer, const struct reply_column *column, size_t row,
                       struct buffer *out) {
    const struct report *report = answer->report;
    const struct sums *sums = &report->sums;
    uint64_t measures[MOST_MEASURES];
    json_key(out, NULL);
    switch (column->cell) {
    case CELL_BUCKET:
        write_epoch_seconds(bucket_start(&sums->buckets, sums->rows.key[0][row]), out);
        break;
    case CELL_LABEL:
        write_label(answer, column->index, sums_label(sums, column->index, row), false, out);
        break;
    case CELL_NAME: json_write_text(out, report->names[column->index][row]); break;
    case CELL_FIGURE:
    case CELL_PREVIOUS:
        row_sums(column->cell == CELL_FIGURE ? &sums->rows : &report->previous, row, measures);
        json_add_figure(out, NULL, answer->request->report.figures, column->index, measures);
        break;
    case CELL_FINALITY: write_finality(answer, sums->final[sums->rows.key[0][row]], false, out);
    }
}

void write_columns(const struct answer *answer, const struct layout *layout, struct buffer *out) {
    for (const struct reply_column *column = layout->columns;
         column < layout->columns + layout->count; column++) {
        char name[2 * LONGEST_NAME];
        snprintf(name, sizeof name, "%s%s", column->prefix, column->name);
        json_open_array(out, name);
        for (size_t row = 0; row < answer->report->sums.rows.count; row++)
            write_cell(answer, column, row, out);
        json_close_array(out);
    }
}
