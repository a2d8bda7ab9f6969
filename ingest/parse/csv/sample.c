#include "ingest/parse/csv/sample.h"

#include "ingest/parse/cell.h"
#include "ingest/parse/csv/csv_header.h"

enum { MOST_SAMPLED_ROWS = 200 };

static bool copy_cells(struct sample *sample, const struct csv *csv, struct text_list *out,
                       struct error *err) {
    for (size_t i = 0; i < csv->cells.count; i++) {
        struct text cell = csv->cells.items[i];
        if (!text_copy(&sample->texts, &cell, err) || !list_push(out, cell, err)) return false;
    }
    return true;
}

bool sample_read(struct sample *sample, struct text body, const struct csv *header,
                 struct error *err) {
    sample->heading = text_between(body.data, header->at);
    sample->delimiter = header->delimiter;
    struct csv rows = csv_over(text_between(header->at, header->end), header->delimiter);
    bool ok = copy_cells(sample, header, &sample->names, err);
    for (unsigned i = 0; ok && rows.at < rows.end && i < MOST_SAMPLED_ROWS; i++) {
        ok = csv_next(&rows, err);
        if (!ok || rows.cells.count != sample->names.count) continue;
        ok = copy_cells(sample, &rows, &sample->cells, err);
        sample->row_count++;
    }
    csv_free(&rows);
    return ok;
}

static bool read_widest_row(struct text body, struct csv *header, struct error *err) {
    struct text best = body;
    size_t most = 0;
    char delimiter = ',';
    for (unsigned line = 0; body.size && line < MOST_LINES_TO_HEADER;
         line++, csv_take_line(&body)) {
        if (text_starts_with(body, LOG_HEADER_MARK)) {
            const struct text names = csv_take_line(&body);
            csv_free(header);
            *header = csv_over(body, csv_log_delimiter(body));
            return csv_read_log_header(header, names, err);
        }
        for (const char *tried = CSV_DELIMITERS; *tried; tried++) {
            csv_free(header);
            *header = csv_over(body, *tried);
            if (!csv_next(header, err)) return false;
            if (csv_filled_cells(header) <= most) continue;
            most = csv_filled_cells(header);
            best = body;
            delimiter = *tried;
        }
    }
    csv_free(header);
    *header = csv_over(best, delimiter);
    return csv_next(header, err);
}

bool sample_read_likeliest(struct sample *sample, struct text body, struct error *err) {
    struct csv header = {0};
    const bool ok = read_widest_row(body, &header, err) && sample_read(sample, body, &header, err);
    csv_free(&header);
    return ok;
}

void sample_free(struct sample *sample) {
    free(sample->names.items);
    free(sample->cells.items);
    arena_free(&sample->texts);
}

struct text sample_value(const struct sample *sample, int column) {
    for (size_t row = 0; column >= 0 && row < sample->row_count; row++) {
        const struct text cell = sample_cell(sample, row, column);
        if (cell.size && !id_is_mark(cell)) return cell;
    }
    return TEXT("");
}
