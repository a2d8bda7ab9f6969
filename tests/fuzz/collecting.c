/* The two ways in for a click: a posted body, and the token of a link. */
#include "http/auth/link.h"
#include "storage/base/time/clock.h"
#include "tests/fuzz/click_feed.h"

#include <jansson.h>

static struct error err;

/* Some choices put a valid start before the input, so that clicks are soon reached. */
void fuzz_clicks(struct text input) {
    static const char *const starts[] = {
        "", "{\"ad\":7,\"event\":1,", "{\"id\":\"c\",\"creative\":{\"id\":7},\"event\":\"view\",",
        "id,ad,event,ip,agent,shown,reason,invalid,page\n"};
    const uint8_t choice = take_choice(&input);
    struct feed feed;
    struct buffer body = {0}, sent = {0}, read_back = {0};
    struct saving saving = {0};
    feed_init(&feed, choice);
    buffer_add_string(&body, starts[choice / 16 % COUNT_OF(starts)]);
    buffer_add_text(&body, input);
    feed_collect(&feed, buffer_text(&body), &saving, click_describe, &sent);
    struct text entries = buffer_text(&saving.entries);
    for (struct click_entry entry; entry_next(&entries, &entry);)
        feed_check_entry(&feed, &entry, &read_back);
    require(!entries.size);
    require_same(buffer_text(&sent), buffer_text(&read_back));
    buffer_free(&body);
    buffer_free(&sent);
    buffer_free(&read_back);
    buffer_free(&saving.entries);
}

static struct link_keys *link_keys(void) {
    static struct text secret = {"a secret of thirty-two bytes or more", 36};
    static struct hmac_key key;
    static struct link_keys keys;
    key = hmac_key_of(secret);
    keys = LINK_KEYS_EMPTY;
    keys.keyring = (struct keyring){.secrets = {&secret, 1, 1}, .keys = {&key, 1, 1}};
    return &keys;
}

/* It must be the url that jansson finds, unless the claims are past jansson's limits. */
static void check_location(struct text claims, const char *location) {
    require(!strncasecmp(location, "http://", 7) || !strncasecmp(location, "https://", 8));
    for (const char *c = location; *c; c++) require(*c > ' ' && *c < 0x7F);
    json_t *json = json_loadb(claims.data, claims.size, JSON_ALLOW_NUL, NULL);
    if (!json) return;
    const json_t *url = json_object_get(json, "url");
    struct buffer wanted = {0};
    for (size_t i = 0; i < json_string_length(url); i++) {
        const uint8_t c = (uint8_t)json_string_value(url)[i];
        buffer_printf(&wanted, c == ' ' || c >= 0x80 ? "%%%02X" : "%c", c);
    }
    require_same(text_of(location), buffer_text(&wanted));
    buffer_free(&wanted);
    json_decref(json);
}

/* No claim can take the place of what the server knows. */
static void check_facts(void *context, struct click *click) {
    const struct redirect_facts *facts = context;
    require_same(click_trait(click, INPUT_IP), facts->ip);
    require_same(click_trait(click, INPUT_AGENT), facts->agent);
    require(click->has_shown && click->shown.seconds == facts->shown.seconds &&
            click->shown.nanoseconds == facts->shown.nanoseconds);
    require(llabs(click->time.seconds - clock_now()) < MINUTE_SECONDS);
    require((click->is_invalid || !facts->is_expired) &&
            !click_trait(click, INPUT_IN_DATA_CENTRE).size);
}

/* A link that is followed twice must give a repeat. */
static void follow_twice(struct feed *feed, const struct link *link, struct text agent) {
    struct redirect_facts facts = {.ip = TEXT("198.51.100.7"),
                                   .agent = agent,
                                   .shown = link->shown,
                                   .is_expired = link->is_expired};
    struct saving saving = {0};
    struct buffer description = {0};
    bool ok = true;
    for (unsigned i = 0; ok && i < 2; i++)
        ok = collector_read_link(&feed->collector, &feed->outlet, buffer_text(&link->claims.bytes),
                                 &facts, &saving, &err);
    require(ok ? saving.count == 2 : err.code == ERR_INVALID && !saving.count);
    struct text entries = buffer_text(&saving.entries);
    struct click_entry first, second;
    if (entry_next(&entries, &first) && entry_next(&entries, &second)) {
        require_same(first.id, second.id);
        require(first.viewer && !entries.size);
        feed_check_entry(feed, &first, &description);
        feed_read_line(feed, first.line, false, check_facts, &facts);
    }
    buffer_free(&saving.entries);
    buffer_free(&description);
}

/* As a token, the input is never signed. As claims, or the end of some, it is. */
void fuzz_links(struct text input) {
    static const char *const starts[] = {
        "", "{\"id\":\"c\",\"ad\":7,\"iat\":1700000000.25,\"url\":\"https://a.example/\"",
        "{\"id\":\"c\",\"ad\":7,\"iat\":1600000000,\"url\":\"http",
        "{\"url\":\"http://a.example\",\"iat\":1700000000,\"ad\":7,\"id\":"};
    enum { NOW = 1700000100 };
    const uint8_t choice = take_choice(&input);
    struct link_keys *keys = link_keys();
    struct link unsigned_link = {0}, link = {0};
    require(!link_verify(keys, input, NOW, &unsigned_link, &err) && err.code == ERR_INVALID);

    struct buffer claims = {0}, token = {0};
    struct feed feed;
    feed_init(&feed, choice);
    feed.outlet.viewer_key = keys->keyring.keys.items;
    buffer_add_string(&claims, starts[choice / 16 % COUNT_OF(starts)]);
    buffer_add_text(&claims, input);
    jwt_sign(&keys->keyring, buffer_text(&claims), &token);
    if (link_verify(keys, buffer_text(&token), NOW, &link, &err)) {
        check_location(buffer_text(&claims), link.location.data);
        follow_twice(&feed, &link, choice & 64 ? TEXT("") : TEXT("Mozilla/5.0 \"\\"));
    } else {
        require(err.code == ERR_INVALID);
    }
    link_free(&unsigned_link);
    link_free(&link);
    buffer_free(&claims);
    buffer_free(&token);
}
