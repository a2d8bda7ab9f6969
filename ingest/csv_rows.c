#include "ingest/csv_rows.h"

#include "ingest/csv.h"

struct header {
    LIST(unsigned) fields;    /* by column */
    struct text unknown_name; /* one of them, if the recorder is strict */
    struct arena texts;
};

static bool read_header(struct recorder *recorder, struct csv *csv, struct header *header,
                        struct error *err) {
    do {
        if (!csv_next(csv, err)) return false;
    } while (csv_is_blank(csv) && csv->at < csv->end);
    uint32_t named = 0;
    for (size_t i = 0; i < csv->cells.count; i++) {
        const unsigned field = input_field_find(recorder->schema, csv->cells.items[i]);
        if (memchr(csv->cells.items[i].data, '\r', csv->cells.items[i].size))
            return error_set(
                err, ERR_BAD_BODY,
                "the CSV header holds a bare carriage return; lines must end in LF or CRLF");
        named |= 1U << field;
        if (!list_push(&header->fields, field, err) ||
            (field == INPUT_UNKNOWN && !recorder_ignore(recorder, csv->cells.items[i], err)))
            return false;
    }
    header->unknown_name = recorder->unknown_name;
    if (header->unknown_name.data && !text_copy(&header->texts, &header->unknown_name, err))
        return false;
    return (named >> ID_AD & named >> INPUT_START & 1) ||
           error_set(err, ERR_BAD_BODY,
                     "this is neither JSON nor CSV with a header that names ad and start");
}

static bool read_row(struct recorder *recorder, struct csv *csv, const struct header *header,
                     struct error *err) {
    const char *const begin = csv->at;
    const uint32_t line = csv->line;
    if (!csv_next(csv, err)) return false;
    if (csv_is_blank(csv)) return true;
    if (csv->cells.count != header->fields.count) {
        const struct text row = text_trim(text_between(begin, csv->at));
        if (csv->fault)
            batch_reject(recorder->batch, line, REJECT_MALFORMED, "%s: %.*s", csv->fault,
                         TEXT_SHOWN(row));
        else
            batch_reject(recorder->batch, line, REJECT_MALFORMED,
                         "the row has %zu cells, but the header has %zu: %.*s", csv->cells.count,
                         header->fields.count, TEXT_SHOWN(row));
        return true;
    }
    recorder_begin_row(recorder);
    recorder->unknown_name = header->unknown_name;
    for (size_t i = 0; i < csv->cells.count; i++) {
        const struct text text = csv->cells.items[i];
        recorder_set(recorder, header->fields.items[i],
                     &(struct cell){text.size ? CELL_TEXT : CELL_NULL, text, 0});
    }
    return recorder_end_row(recorder, line, err);
}

bool csv_read_rows(struct recorder *recorder, struct text body, struct error *err) {
    struct csv csv = csv_over(body);
    struct header header = {0};
    bool ok = read_header(recorder, &csv, &header, err);
    while (ok && csv.at < csv.end) ok = read_row(recorder, &csv, &header, err);
    free(header.fields.items);
    arena_free(&header.texts);
    csv_free(&csv);
    return ok;
}
