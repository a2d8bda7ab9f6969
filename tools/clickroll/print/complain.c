#include "tools/clickroll/print/complain.h"

#include "storage/base/text/escape.h"
#include "tools/clickroll/print/progress_bar.h"

#include <stdarg.h>
#include <stdio.h>

void complain(const char *format, ...) {
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    struct buffer line = {0};
    escape_for_terminal(&line, text_of(message));
    progress_bar_print(stderr, buffer_string(&line));
    buffer_free(&line);
}
