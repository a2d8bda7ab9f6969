/* The one hash function, for stored checksums and for hash tables. It is not cryptographic. */
#pragma once

#include "storage/base/text/text.h"

/* XXH3, 64 bits. Stored checksums take their position as the seed, so that bytes which are whole
 * but misplaced fail too. */
uint64_t checksum(struct text bytes, uint64_t seed);
