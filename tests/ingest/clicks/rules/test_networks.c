#include "ingest/clicks/rules/networks.h"
#include "tests/unit.h"

#define IPV4_BASE ((ip_address)0xFFFF << 32)

struct range {
    ip_address address;
    unsigned prefix; /* of 128 bits */
};

static bool is_ipv4(ip_address address) { return address >> 32 == 0xFFFF; }

/* They crowd round a few places, so that ranges nest, overlap and touch. */
static ip_address random_address(void) {
    static const ip_address places[] = {0,
                                        IPV4_BASE,
                                        IPV4_BASE | 0xC6336400,
                                        IPV4_BASE | UINT32_MAX,
                                        (ip_address)0x20010DB8 << 96,
                                        ~(ip_address)0};
    const ip_address place = places[random_below(COUNT_OF(places))];
    const unsigned shift = random_below(4) ? 0 : random_below(is_ipv4(place) ? 32 : 128);
    return place ^ (ip_address)random_below(64) << shift;
}

/* An IPv6 range that is shorter than /96 holds no IPv4 address. */
static bool range_holds(struct range range, ip_address address) {
    if (is_ipv4(address) && range.prefix < 96) return false;
    return !range.prefix || (range.address ^ address) >> (128 - range.prefix) == 0;
}

static struct range add_random_range(struct networks *networks) {
    struct range range = {.address = random_address()};
    range.prefix = 128 - random_below(random_below(8) ? 6 : 129);
    const bool is_dotted = is_ipv4(range.address) && range.prefix >= 96 && random_below(4);
    char text[80];
    const int size = sprintf(text, "%s%s", is_ipv4(range.address) && !is_dotted ? "::ffff:" : "",
                             ip_format(range.address).text);
    if (range.prefix < 128 || random_below(2))
        sprintf(text + size, "/%u", range.prefix - (is_dotted ? 96 : 0));
    must(networks_add(networks, text_of(text), &err));
    return range;
}

TEST(a_search_agrees_with_a_scan_of_every_range) {
    enum { SETS = 1000, SEARCHES = 200, MOST_RANGES = 30 };
    unsigned held = 0;
    for (unsigned set = 0; set < SETS; set++) {
        struct networks networks = {0};
        struct range ranges[MOST_RANGES];
        const unsigned count = random_below(MOST_RANGES);
        for (unsigned i = 0; i < count; i++) ranges[i] = add_random_range(&networks);
        must(networks_finish(&networks, &err));
        for (unsigned search = 0; search < SEARCHES; search++) {
            const ip_address address = random_address();
            bool wanted = false;
            for (unsigned i = 0; i < count; i++) wanted |= range_holds(ranges[i], address);
            if (networks_hold(&networks, address) != wanted)
                fail_msg("set %u is wrong about %s", set, ip_format(address).text);
            held += wanted;
        }
        networks_free(&networks);
    }
    assert_in_range(held, SETS * SEARCHES / 10, SETS * SEARCHES * 9 / 10);
}

TEST(what_is_no_range_is_refused) {
    static const char *const texts[] = {
        "",       "/8",           "10.0.0.0/",    "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/8/8",
        "10.0.0", "010.0.0.1",    "10.0.0.256",   "10.0.0.1:80", "::/129",      "fe80::1%eth0",
        "[::1]",  "host.example", "::/4294967296"};
    struct networks networks = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (networks_add(&networks, text_of(texts[i]), &err) || err.code != ERR_INVALID)
            fail_msg("%s", texts[i]);
    assert_false(networks_add(&networks, TEXT("10.0.0.1\0"), &err));
}

TEST(an_address_is_shortened_to_its_24_or_48_bits) {
    static const char *const cases[][2] = {{"198.51.100.255", "198.51.100.0"},
                                           {"::FFFF:198.51.101.7", "198.51.101.0"},
                                           {"2001:db8:ffff:ffff::1", "2001:db8:ffff::"},
                                           {"::1", "::"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ip_address address;
        must(ip_parse(text_of(cases[i][0]), &address));
        const struct ip_text shortened = ip_format(ip_shorten(address));
        assert_string_equal(shortened.text, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_search_agrees_with_a_scan_of_every_range),
        cmocka_unit_test(what_is_no_range_is_refused),
        cmocka_unit_test(an_address_is_shortened_to_its_24_or_48_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
