#include "storage/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct error *err, const char *cause) {
    size_t used = strlen(err->message);
    snprintf(err->message + used, sizeof err->message - used, ": %s", cause);
}

void error_format(struct error *err, enum error_code code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->code = code;
}

void error_format_errno(struct error *err, int number, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    char scratch[128];
    append_cause(err, strerror_r(number, scratch, sizeof scratch));
    if (number == ENOSPC || number == EDQUOT)
        err->code = ERR_DISK_FULL;
    else
        err->code = number == ENOMEM ? ERR_NOMEM : ERR_IO;
}

void error_prefix(struct error *err, const char *format, ...) {
    const struct error cause = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    append_cause(err, cause.message);
}
