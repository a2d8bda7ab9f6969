#include "ingest/clicks/rules/list_file.h"

#include "ingest/parse/csv/csv.h"
#include "ingest/read/input.h"

enum { LARGEST_FILE_BYTES = 256 << 20 };

static bool read_all(const char *path, struct buffer *text, struct error *err) {
    struct input input;
    bool ok = input_open(&input, path, NULL, err);
    for (enum cut cut = CUT_PAUSED; ok && cut != CUT_AT_END;)
        ok = input_read(&input, text, LARGEST_FILE_BYTES, &cut, err) &&
             (cut != CUT_FULL || error_set(err, ERR_INVALID, "it is larger than 256 MiB"));
    input_close(&input);
    return ok;
}

bool list_file_read(const char *path, list_visit *visit, void *context, struct error *err) {
    struct buffer text = {0};
    bool ok = read_all(path, &text, err);
    struct text rest = buffer_text(&text);
    for (unsigned number = 1; ok && rest.size; number++) {
        text_skip(&rest, UTF8_BOM);
        const struct text item = text_trim(csv_take_line(&rest));
        if (item.size && item.data[0] != '#')
            ok = visit(context, item, err) || error_wrap(err, "line %u", number);
    }
    buffer_free(&text);
    if (!ok && err->code != ERR_NOMEM) err->code = ERR_INVALID;
    return ok || error_wrap(err, "%s", path);
}
