#include "ingest/parse/json_slices.h"

#include "ingest/parse/json_rows.h"

#include <stdlib.h>

enum { SLICE_BYTES = 1 << 20 };

struct slice {
    struct text text;
    uint32_t line_ends;
    struct batch batch;
    struct recorder recorder;
};

/* No JSON value has a { right after a }, so a cut there changes the reading of no row. */
static struct text take_slice(struct text *rest) {
    const char *const end = rest->data + rest->size,
                      *at = rest->size > 2 * SLICE_BYTES ? rest->data + SLICE_BYTES : end;
    while ((at = memmem(at, (size_t)(end - at), "\n{", 2)) && at[-1] != '}' &&
           (at[-1] != '\r' || at[-2] != '}'))
        at++;
    const struct text slice = text_between(rest->data, at ? at + 1 : end);
    *rest = text_after(*rest, slice.size);
    return slice;
}

static bool read_lines(struct recorder *recorder, struct text text, uint32_t *line_ends,
                       struct error *err) {
    struct json_rows rows = {.reader.recorder = recorder};
    const bool ok = json_read_lines(&rows, text, err);
    *line_ends = rows.reader.json.line - 1;
    return ok;
}

static bool read_slice(void *slices, size_t number, struct error *err) {
    struct slice *slice = (struct slice *)slices + number;
    return read_lines(&slice->recorder, slice->text, &slice->line_ends, err);
}

static bool join(struct recorder *recorder, struct slice *slice, uint32_t lines_before,
                 struct error *err) {
    bool ok = batch_append(recorder->batch, &slice->batch, lines_before, err);
    for (size_t i = 0; ok && i < slice->recorder.ignored.texts.count; i++)
        ok = recorder_ignore(recorder, NULL, slice->recorder.ignored.texts.items[i], err);
    return ok;
}

bool json_read_sliced(struct recorder *recorder, struct text body, struct pool *helpers,
                      struct error *err) {
    if (!helpers || body.size <= 2 * SLICE_BYTES)
        return read_lines(recorder, body, &(uint32_t){0}, err);
    struct slice *const slices = allocate(body.size / SLICE_BYTES + 1, sizeof *slices, err);
    if (!slices) return false;
    size_t count = 0, rows = 0;
    while (body.size) {
        struct slice *slice = &slices[count++];
        slice->text = take_slice(&body);
        batch_init(&slice->batch, recorder->rules->schema, recorder->batch->tier);
        slice->recorder = *recorder;
        slice->recorder.batch = &slice->batch;
    }
    bool ok = pool_for_each(helpers, count, read_slice, slices, err);

    for (size_t i = 0; i < count; i++) rows += slices[i].batch.rows.count;
    ok = ok && batch_reserve(recorder->batch, rows, err);
    uint32_t lines_before = 0;
    for (struct slice *slice = slices; slice < slices + count; slice++) {
        ok = ok && join(recorder, slice, lines_before, err);
        lines_before += slice->line_ends;
        recorder_free(&slice->recorder);
        batch_free(&slice->batch);
    }
    free(slices);
    return ok;
}
