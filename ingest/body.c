#include "ingest/body.h"

#include "ingest/csv_rows.h"
#include "ingest/gunzip.h"
#include "ingest/json_rows.h"
#include "ingest/json_slices.h"

enum body_format body_sniff(struct text *body) {
    text_skip(body, UTF8_BOM);
    struct text rest = text_trim(*body);
    if (!rest.size) return BODY_EMPTY;
    if (rest.data[0] == '[') return BODY_JSON_ARRAY;
    if (rest.data[0] == '{') return BODY_JSON_LINES;
    /* The first of some JSON Lines may have lost its beginning, as when a log is cut with tail. */
    text_split(&rest, '\n');
    return text_skip(&rest, "{\"") ? BODY_JSON_LINES : BODY_CSV;
}

static bool read_plain(struct recorder *recorder, struct text body, struct pool *helpers,
                       struct error *err) {
    switch (body_sniff(&body)) {
    case BODY_JSON_LINES: return json_read_sliced(recorder, body, helpers, err);
    case BODY_JSON_ARRAY: return json_read_array(recorder, body, err);
    case BODY_CSV: return csv_read_rows(recorder, body, err);
    default: return true;
    }
}

size_t body_largest_size(struct text body, size_t limit) {
    enum { LARGEST_GZIP_RATIO = 1032 };
    return is_gzip(body) ? min_u64(body.size * LARGEST_GZIP_RATIO, limit) : body.size;
}

bool body_read(struct recorder *recorder, struct text body, size_t limit, struct pool *helpers,
               struct error *err) {
    if (!is_gzip(body)) return read_plain(recorder, body, helpers, err);
    struct gunzip gunzip = {0};
    struct buffer plain = {0};
    bool ok = gunzip_some(&gunzip, &body, &plain, limit + 1, err) &&
              (plain.size <= limit ||
               error_set(err, ERR_BODY_TOO_LARGE,
                         "the body unpacks to more than %zu bytes; send it in parts", limit)) &&
              gunzip_check_end(&gunzip, err) &&
              read_plain(recorder, buffer_text(&plain), helpers, err);
    gunzip_free(&gunzip);
    buffer_free(&plain);
    return ok;
}
