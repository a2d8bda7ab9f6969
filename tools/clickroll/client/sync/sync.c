#include "tools/clickroll/client/sync/sync.h"

#include "storage/base/text/escape.h"
#include "tools/clickroll/print/progress_bar.h"

#include <stdarg.h>

void sync_note_change(struct sync *sync, const char *done, const char *wanted, const char *format,
                      ...) {
    char what[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    struct buffer line = {0};
    buffer_printf(&line, "%s%s ", sync->only_checks ? "would " : "",
                  sync->only_checks ? wanted : done);
    escape_for_terminal(&line, text_of(what));
    progress_bar_print(stdout, buffer_string(&line));
    buffer_free(&line);
    sync->changes++;
}
