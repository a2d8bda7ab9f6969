/* Tells by a file's first bytes that it is in a format that isn't read, such as Parquet. */
#pragma once

#include "storage/base/error.h"
#include "storage/base/text/text.h"

/* With fewer of its bytes than this, an Excel workbook may be called a zip file. */
enum { FILE_KIND_BYTES = 64 };

/* Fails with ERR_BAD_BODY if `start` begins such a file. The message names the format, and a
 * command that turns it into something readable. */
bool file_kind_check(struct text start, struct error *err);
