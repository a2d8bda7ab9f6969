/* How failures are reported. A function that can fail returns false and fills in a `struct
 * error`, which lives on the caller's stack. The failing call sets the code, its callers add
 * context to the message, and the outermost layer (HTTP, ingest or the command line) reports it
 * once. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum error_code {
    ERR_NONE,
    ERR_NOMEM,
    ERR_IO,
    ERR_DISK_FULL,
    ERR_CORRUPT,
    ERR_NEWER,   /* a file's format */
    ERR_INVALID, /* a parameter, flag or config value */
    ERR_BAD_BODY,
    ERR_BODY_TOO_LARGE,
    ERR_TOO_LARGE, /* an answer */
    ERR_UNAUTHORIZED,
    ERR_FORBIDDEN,
    ERR_NOT_FOUND,
    ERR_METHOD,
    ERR_BUSY,
    ERR_CANCELLED, /* since the process is stopping */
    ERR_TIMEOUT,
    ERR_OVERFLOW,
    ERR_EXPIRED,
    ERR_UNAVAILABLE, /* from the run that was named */
    ERR_NOT_FINAL,
    ERR_CONFLICT,
    ERR_MISMATCH,
    ERR_DRIFT,
    ERR_SUSPECT,
    ERR_WOULD_BLOCK, /* the work is too slow for the calling thread; never shown to a user */
};

struct error {
    enum error_code code;
    char message[1024];
};

void error_format(struct error *err, enum error_code code, const char *format, ...) PRINTF_LIKE(3);
void error_format_errno(struct error *err, int number, const char *format, ...) PRINTF_LIKE(3);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_raised(void) { return false; }

/* Each is false, so that a function fails with `return error_set(...)`. They are macros so that
 * compilers and analysers can see that. */
#define error_set(...) (error_format(__VA_ARGS__), error_raised())
/* ERR_DISK_FULL, ERR_NOMEM or ERR_IO, by the errno value, whose text ends the message. */
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_raised())
/* Keeps the code, and puts "context: " before the message. */
#define error_wrap(...) (error_prefix(__VA_ARGS__), error_raised())
#define error_nomem(err) error_set(err, ERR_NOMEM, "out of memory")
#define error_cancelled(err)                                                                       \
    error_set(err, ERR_CANCELLED, "the server is stopping, so this was not carried out")
#define error_version(err, path, found, known)                                                     \
    error_set(err, ERR_NEWER,                                                                      \
              "%s has format version %u, but this program reads %d; use a newer clickroll", path,  \
              found, known)
