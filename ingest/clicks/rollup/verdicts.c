#include "ingest/clicks/rollup/verdicts.h"

#include "ingest/clicks/rollup/packed.h"
#include "ingest/parse/csv/csv.h"
#include "ingest/read/input.h"

#include <inttypes.h>

enum { READ_BYTES = 1 << 20 };

static bool is_header(struct text line) {
    const struct schema none = {0};
    return input_field_find(&(struct input_rules){.schema = &none, .kind = READS_CLICKS}, line) ==
           INPUT_CLICK_ID;
}

static const char *read_id(struct csv *csv, struct text line, struct text *id, struct error *err) {
    *csv = (struct csv){line.data, line.data + line.size, ',', .cells = csv->cells,
                        .unquoted = csv->unquoted};
    if (!csv_next(csv, err)) return err->message;
    const bool is_bare = line.data[0] != '"';
    if (csv->cells.count != 1 || line.data[0] == '{' || line.data[0] == '[' ||
        (is_bare && memchr(line.data, ';', line.size)))
        return "is not one click id; keep only that column, or put a tab before a reason, and quote an id that has , or ; in it";
    return cell_as_id(&(struct cell){CELL_CSV, csv->cells.items[0], 0}, id);
}

/* An id has no control characters, so the first tab ends it. */
static const char *read_verdict(struct csv *csv, struct text line, struct text *id,
                                struct text *reason, struct error *err) {
    struct text rest = line;
    const struct text first = text_trim(text_split(&rest, '\t'));
    *reason = rest.data ? text_trim(rest) : TEXT("");
    if (reason->size >= 2 && reason->data[0] == '"' && reason->data[reason->size - 1] == '"')
        *reason = text_between(reason->data + 1, reason->data + reason->size - 1);
    if (!reason->size) *reason = TEXT("review");
    if (text_fault(*reason, true))
        return "has no readable reason after its tab: that is up to 128 bytes of UTF-8, with no further tab";
    return read_id(csv, first, id, err);
}

struct destination {
    struct spill *by_id;
    uint64_t hash;
};

static bool spill_verdict(struct destination *to, struct text id, struct text reason,
                          struct error *err) {
    char packed[LONGEST_SPILLED], *end = pack_text(packed, id);
    *end++ = (char)VERDICT_MARK;
    end = mempcpy(end, reason.data, reason.size);
    to->hash += checksum(text_between(packed, end), 0);
    return spill_add(to->by_id, partition_of_id(id), text_between(packed, end), err);
}

/* Takes the whole lines off `text`, or all of it if it `is_last`. */
static bool spill_lines(struct text *text, bool is_last, uint64_t *number, struct destination *to,
                        struct error *err) {
    struct csv csv = {0};
    bool ok = true;
    for (struct text rest = *text; ok && rest.size; *text = rest) {
        struct text line = csv_take_line(&rest), id, reason;
        if (!rest.size && !is_last && line.size < READ_BYTES / 2) break;
        if (++*number == 1) text_skip(&line, UTF8_BOM);
        line = text_trim(line);
        if (!line.size) continue;
        struct error cause;
        const char *fault = read_verdict(&csv, line, &id, &reason, &cause);
        if (fault)
            ok = error_set(err, ERR_BAD_BODY, "line %" PRIu64 ": %.*s %s", *number,
                           TEXT_SHOWN(line), fault);
        else if (*number > 1 || !is_header(id))
            ok = spill_verdict(to, id, reason, err);
    }
    csv_free(&csv);
    return ok;
}

bool verdicts_read(const char *path, struct spill *by_id, uint64_t *hash, struct error *err) {
    struct destination to = {.by_id = by_id};
    struct input input;
    struct buffer pending = {0};
    uint64_t lines = 0;
    bool ok = input_open(&input, path, NULL, err);
    for (enum cut cut = CUT_FULL; ok && cut != CUT_AT_END;) {
        ok = input_read(&input, &pending, READ_BYTES, &cut, err);
        struct text rest = buffer_text(&pending);
        ok = ok && spill_lines(&rest, cut == CUT_AT_END, &lines, &to, err);
        buffer_consume(&pending, pending.size - rest.size);
    }
    *hash += to.hash;
    buffer_free(&pending);
    input_close(&input);
    return ok || error_wrap(err, "%s", input_name(path));
}
