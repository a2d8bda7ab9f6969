/* Finds the bytes that a JSON string can't hold as they are, sixteen at a time (bench: clicks). */
#pragma once

#include <simde/x86/sse2.h>
#include <stdbool.h>

enum { JSON_SCAN_BYTES = 16 };

/* A bit for each quote, backslash and control character; and with `finds_wide`, for each byte
 * beyond ASCII. */
static inline unsigned json_scan(const char *at, bool finds_wide) {
    const simde__m128i bytes = simde_mm_loadu_si128(at),
                       marks =
                           simde_mm_or_si128(simde_mm_cmpeq_epi8(bytes, simde_mm_set1_epi8('"')),
                                             simde_mm_cmpeq_epi8(bytes, simde_mm_set1_epi8('\\'))),
                       controls = simde_mm_cmpeq_epi8(
                           bytes, simde_mm_min_epu8(bytes, simde_mm_set1_epi8(' ' - 1))),
                       found = simde_mm_or_si128(marks, controls);
    return (unsigned)simde_mm_movemask_epi8(finds_wide ? simde_mm_or_si128(found, bytes) : found);
}
