#include "ingest/clicks/verdicts.h"

#include "ingest/clicks/packed.h"
#include "ingest/parse/csv.h"
#include "ingest/read/input.h"

#include <inttypes.h>

enum { READ_BYTES = 1 << 20 };

static bool is_header(struct text line) {
    const struct schema none = {0};
    return input_field_find(&(struct input_rules){.schema = &none, .reads_clicks = true}, line) ==
           INPUT_CLICK_ID;
}

static const char *read_id(struct csv *csv, struct text line, struct text *id, struct error *err) {
    *csv = (struct csv){line.data, line.data + line.size, ',', .cells = csv->cells,
                        .unquoted = csv->unquoted};
    if (!csv_next(csv, err)) return err->message;
    const bool is_bare = line.data[0] != '"';
    if (csv->cells.count != 1 || line.data[0] == '{' || line.data[0] == '[' ||
        (is_bare && (memchr(line.data, ';', line.size) || memchr(line.data, '\t', line.size))))
        return "is not one click id; keep only that column, and quote an id that has , or ; in it";
    return cell_as_id(&(struct cell){CELL_CSV, csv->cells.items[0], 0}, id);
}

/* Takes the whole lines off `text`, or all of it if it `is_last`. */
static bool spill_lines(struct text *text, bool is_last, uint64_t *number, struct spill *by_id,
                        struct error *err) {
    struct csv csv = {0};
    bool ok = true;
    for (struct text rest = *text; ok && rest.size; *text = rest) {
        struct text line = csv_take_line(&rest), id;
        if (!rest.size && !is_last && line.size < READ_BYTES / 2) break;
        if (++*number == 1) text_skip(&line, UTF8_BOM);
        line = text_trim(line);
        if (!line.size) continue;
        struct error cause;
        const char *fault = read_id(&csv, line, &id, &cause);
        char packed[LONGEST_SPILLED];
        if (fault)
            ok = error_set(err, ERR_BAD_BODY, "line %" PRIu64 ": %.*s %s", *number,
                           TEXT_SHOWN(line), fault);
        else if (*number > 1 || !is_header(id))
            ok = spill_add(by_id, partition_of_id(id), text_between(packed, pack_text(packed, id)),
                           err);
    }
    csv_free(&csv);
    return ok;
}

bool verdicts_read(const char *path, struct spill *by_id, struct error *err) {
    struct input input;
    struct buffer pending = {0};
    uint64_t lines = 0;
    bool ok = input_open(&input, path, NULL, err);
    for (enum cut cut = CUT_FULL; ok && cut != CUT_AT_END;) {
        ok = input_read(&input, &pending, READ_BYTES, &cut, err);
        struct text rest = buffer_text(&pending);
        ok = ok && spill_lines(&rest, cut == CUT_AT_END, &lines, by_id, err);
        buffer_consume(&pending, pending.size - rest.size);
    }
    buffer_free(&pending);
    input_close(&input);
    return ok || error_wrap(err, "%s", input_name(path));
}
