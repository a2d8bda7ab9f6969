#include "storage/base/log.h"

#include "storage/base/text/escape.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"

#include <stdarg.h>
#include <stdio.h>

void log_event(enum log_level level, const char *format, ...) {
    static const char *const names[] = {"info", "warning", "error"};
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    struct buffer line = {0};
    buffer_printf(&line, "%s %s ", instant_utc(clock_now()).text, names[level]);
    escape_for_terminal(&line, text_of(message));
    buffer_add_char(&line, '\n');
    fputs(buffer_string(&line), stderr);
    buffer_free(&line);
}
