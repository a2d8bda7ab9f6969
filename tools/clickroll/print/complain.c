#include "tools/clickroll/print/complain.h"

#include "storage/base/text/escape.h"
#include "tools/clickroll/print/progress_bar.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 0))) static void print_line(FILE *to, const char *format,
                                                             va_list args) {
    char message[2048];
    vsnprintf(message, sizeof message, format, args);
    struct buffer line = {0};
    escape_for_terminal(&line, text_of(message));
    progress_bar_print(to, buffer_string(&line));
    buffer_free(&line);
}

void complain(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_line(stderr, format, args);
    va_end(args);
}

void say(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_line(stdout, format, args);
    va_end(args);
}
