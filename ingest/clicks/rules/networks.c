#include "ingest/clicks/rules/networks.h"

#include "ingest/clicks/rules/list_file.h"
#include "storage/base/checksum.h"
#include "storage/base/numbers.h"

#include <arpa/inet.h>
#include <endian.h>

#define IPV4_BASE ((ip_address)0xFFFF << 32)

static bool is_ipv4(ip_address address) { return address >> 32 == 0xFFFF; }

/* The bits after a prefix of that length. */
static ip_address host_bits(unsigned prefix) {
    return prefix == 128 ? 0 : ~(ip_address)0 >> prefix;
}

bool ip_parse(struct text text, ip_address *out) {
    char string[INET6_ADDRSTRLEN];
    if (text.size >= sizeof string || memchr(text.data, '\0', text.size)) return false;
    *(char *)mempcpy(string, text.data, text.size) = '\0';
    uint32_t four;
    uint64_t six[2];
    if (inet_pton(AF_INET, string, &four) == 1)
        *out = IPV4_BASE | be32toh(four);
    else if (inet_pton(AF_INET6, string, six) == 1)
        *out = (ip_address)be64toh(six[0]) << 64 | be64toh(six[1]);
    else
        return false;
    return true;
}

struct ip_text ip_format(ip_address address) {
    const uint32_t four = htobe32((uint32_t)address);
    const uint64_t six[] = {htobe64((uint64_t)(address >> 64)), htobe64((uint64_t)address)};
    struct ip_text out;
    if (is_ipv4(address))
        inet_ntop(AF_INET, &four, out.text, sizeof out.text);
    else
        inet_ntop(AF_INET6, six, out.text, sizeof out.text);
    return out;
}

ip_address ip_shorten(ip_address address) {
    return address & ~host_bits(is_ipv4(address) ? 96 + 24 : 48);
}

bool networks_add(struct networks *networks, struct text text, struct error *err) {
    struct text length = text;
    const struct text start = text_split(&length, '/');
    const unsigned bits = memchr(start.data, ':', start.size) ? 128 : 32;
    ip_address address;
    uint64_t prefix = bits;
    if (!ip_parse(start, &address) || (length.data && !text_to_u64(length, &prefix)) ||
        prefix > bits)
        return error_set(err, ERR_INVALID,
                         "\"%.*s\" is not an address, or a range such as 203.0.113.0/24",
                         TEXT_SHOWN(text));
    const ip_address hosts = host_bits((unsigned)prefix + 128 - bits);
    const struct ip_range range = {address & ~hosts, address | hosts};
    if (!is_ipv4(range.first)) return list_push(&networks->six, range, err);
    return list_push(&networks->four,
                     ((struct ipv4_range){(uint32_t)range.first, (uint32_t)range.last}), err);
}

static int compare_ipv4_ranges(const void *a, const void *b) {
    return compare_u64(((const struct ipv4_range *)a)->first,
                       ((const struct ipv4_range *)b)->first);
}

static int compare_ranges(const void *a, const void *b) {
    const ip_address one = ((const struct ip_range *)a)->first,
                     other = ((const struct ip_range *)b)->first;
    return (one > other) - (one < other);
}

/* Sorts a list of either kind of range, and joins those that overlap. */
#define MERGE_RANGES(list, compare)                                                                \
    do {                                                                                           \
        list_sort(list, compare);                                                                  \
        size_t kept = 0;                                                                           \
        for (size_t i = 0; i < (list)->count; i++)                                                 \
            if (!kept || (list)->items[i].first > (list)->items[kept - 1].last)                    \
                (list)->items[kept++] = (list)->items[i];                                          \
            else if ((list)->items[i].last > (list)->items[kept - 1].last)                         \
                (list)->items[kept - 1].last = (list)->items[i].last;                              \
        (list)->count = kept;                                                                      \
    } while (0)

static uint32_t block_of(uint32_t address) { return address >> (32 - IPV4_BLOCK_BITS); }

static bool index_blocks(struct networks *networks, struct error *err) {
    const uint32_t count = (1U << IPV4_BLOCK_BITS) + 1;
    if (!reallocate(&networks->blocks, count, sizeof *networks->blocks, err)) return false;
    for (uint32_t block = 0, i = 0; block < count; block++) {
        while (i < networks->four.count && block_of(networks->four.items[i].first) < block) i++;
        networks->blocks[block] = i;
    }
    return true;
}

bool networks_finish(struct networks *networks, struct error *err) {
    if (!list_reserve(&networks->four, 1, err) || !list_reserve(&networks->six, 1, err))
        return false;
    MERGE_RANGES(&networks->four, compare_ipv4_ranges);
    MERGE_RANGES(&networks->six, compare_ranges);
    const struct text four = {(const char *)networks->four.items,
                              networks->four.count * sizeof(struct ipv4_range)},
                      six = {(const char *)networks->six.items,
                             networks->six.count * sizeof(struct ip_range)};
    networks->hash = checksum(four, checksum(six, 0));
    return !networks->four.count || index_blocks(networks, err);
}

static bool add_line(void *networks, struct text line, struct error *err) {
    return networks_add(networks, text_trim(text_split(&line, '#')), err);
}

bool networks_load(struct networks *networks, const char *path, struct error *err) {
    return list_file_read(path, add_line, networks, err) && networks_finish(networks, err);
}

/* The range may also be the last that starts before the address's block. */
static bool holds_ipv4(const struct networks *networks, uint32_t address) {
    if (!networks->blocks) return false;
    const uint32_t *block = &networks->blocks[block_of(address)], first = block[0] - (block[0] > 0);
    const struct ipv4_range *range = networks->four.items + first;
    size_t count = block[1] - first;
    for (size_t half; (half = count / 2); count -= half)
        range += range[half].first <= address ? half : 0;
    return count && range->first <= address && address <= range->last;
}

static bool holds_ipv6(const struct ip_range *range, size_t count, ip_address address) {
    for (size_t half; (half = count / 2); count -= half) {
        prefetch(range + half / 2);
        prefetch(range + half + half / 2);
        range += range[half].first <= address ? half : 0;
    }
    return count && range->first <= address && address <= range->last;
}

void networks_prefetch(const struct networks *networks, ip_address address) {
    if (!is_ipv4(address) || !networks->blocks) return;
    const uint32_t *block = &networks->blocks[block_of((uint32_t)address)];
    prefetch(networks->four.items + block[0]);
    prefetch(networks->four.items + block[1]);
}

bool networks_hold(const struct networks *networks, ip_address address) {
    return is_ipv4(address) ? holds_ipv4(networks, (uint32_t)address)
                            : holds_ipv6(networks->six.items, networks->six.count, address);
}

void networks_free(struct networks *networks) {
    free(networks->four.items);
    free(networks->blocks);
    free(networks->six.items);
}
