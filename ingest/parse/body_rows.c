#include "ingest/parse/body_rows.h"

#include "ingest/parse/csv/csv.h"
#include "ingest/parse/csv/csv_rows.h"
#include "ingest/parse/json/json_rows.h"

enum body_format body_sniff(struct text *body, bool has_given_columns) {
    text_skip(body, UTF8_BOM);
    struct text rest = text_trim(*body);
    if (!rest.size) return BODY_EMPTY;
    if (has_given_columns) return BODY_CSV;
    if (rest.data[0] == '[') return BODY_JSON_ARRAY;
    if (rest.data[0] == '{') return BODY_JSON_LINES;
    /* The first of some JSON Lines may have lost its beginning, as when a log is cut with tail. */
    csv_take_line(&rest);
    return text_skip(&rest, "{\"") ? BODY_JSON_LINES : BODY_CSV;
}

bool body_read(struct recorder *recorder, struct text body, struct pool *helpers,
               struct error *err) {
    switch (body_sniff(&body, recorder->rules->columns.data != NULL)) {
    case BODY_JSON_LINES: return json_read_sliced(recorder, body, helpers, err);
    case BODY_JSON_ARRAY:
        return json_read_array(&(struct json_rows){.reader.recorder = recorder}, body, err);
    case BODY_CSV: return csv_read_rows(recorder, body, helpers, err);
    default: return true;
    }
}
