#include "storage/base/checksum.h"

#include <xxhash.h>

uint64_t checksum(struct text bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}
