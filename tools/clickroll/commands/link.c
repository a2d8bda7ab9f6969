#include "http/auth/link.h"

#include "storage/base/text/json_writer.h"
#include "storage/base/time/clock.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/node/config/config.h"

#include <stdio.h>

struct link_order {
    const char *config_path, *ad, *url;
    char **claims; /* NAME=VALUE */
};

static bool has_claim(const struct link_order *order, const char *prefix) {
    for (char **claim = order->claims; *claim; claim++)
        if (strncmp(*claim, prefix, strlen(prefix)) == 0) return true;
    return false;
}

static bool write_claim(const char *claim, struct buffer *out, struct error *err) {
    struct text value = text_of(claim);
    const struct text name = text_split(&value, '=');
    if (!name.size || !value.data)
        return error_set(err, ERR_INVALID, "\"%s\" is not NAME=VALUE, such as account=42", claim);
    if (text_is(name, "ad") || text_is(name, "url"))
        return error_set(err, ERR_INVALID, "give the %.*s with --%.*s", TEXT_SHOWN(name),
                         TEXT_SHOWN(name));
    json_add_text(out, NULL, name);
    buffer_add_char(out, ':');
    json_write_id_text(out, value);
    return true;
}

static bool write_claims(const struct link_order *order, struct buffer *out, struct error *err) {
    if (!order->ad || !order->url)
        return error_set(err, ERR_INVALID, "give the --ad, and the --url that it leads to");
    char id[2 * U64_HEX_DIGITS];
    json_open_object(out, NULL);
    if (!has_claim(order, "id="))
        json_add_text(
            out, "id",
            text_between(id, u64_to_hex(u64_to_hex(id, unguessable_u64()), unguessable_u64())));
    json_key(out, "ad");
    json_write_id_text(out, text_of(order->ad));
    for (char **claim = order->claims; *claim; claim++)
        if (!write_claim(*claim, out, err)) return false;
    json_add_text(out, "url", text_of(order->url));
    if (!has_claim(order, "iat=")) json_add_amount(out, "iat", (uint64_t)clock_now_ms(), 3);
    json_close_object(out);
    return buffer_check(out, err);
}

static void note_unknown_claims(char **claims, const struct input_rules *rules) {
    for (; *claims; claims++) {
        struct text value = text_of(*claims);
        const struct text name = text_split(&value, '=');
        if (!text_is(name, "iat") && !text_is(name, "exp") &&
            input_field_find(rules, name) == INPUT_UNKNOWN)
            complain("note: \"%.*s\" is no field of the config, so it is only archived",
                     TEXT_SHOWN(name));
    }
}

/* It is read as a server would, so that a bad claim shows now and not when the ad is clicked. */
static bool try_token(const struct link_order *order, struct config *config, struct link_keys *keys,
                      struct text token, struct error *err) {
    struct click_format format;
    struct collector collector = {.format = &format};
    struct link link = {0};
    struct saving saving = {0};
    config->rules.schema = &config->schema.schema;
    bool ok = config_click_format(config, &format, err) &&
              link_verify(keys, token, clock_now(), &link, err);
    format.rules.time_is_optional = true;
    if (ok) collector_init(&collector);
    ok = ok && collector_read_link(
                   &collector, &(struct outlet){0}, buffer_text(&link.claims.bytes),
                   &(struct redirect_facts){.ip = TEXT(""), .agent = TEXT(""), .shown = link.shown},
                   &saving, err);
    if (ok) note_unknown_claims(order->claims, &format.rules);
    buffer_free(&saving.entries);
    link_free(&link);
    return ok;
}

static bool print_link(const struct link_order *order, struct config *config, struct error *err) {
    if (!config->clicks.secret_file)
        return error_set(err, ERR_INVALID, "give a --config that has clicks.secret_file");
    struct link_keys keys = LINK_KEYS_EMPTY;
    struct buffer claims = {0}, token = {0};
    bool ok = write_claims(order, &claims, err) &&
              link_keys_load(&keys, config->clicks.secret_file, NULL, err);
    if (ok) jwt_sign(&keys.keyring, buffer_text(&claims), &token);
    ok = ok && buffer_check(&token, err) &&
         try_token(order, config, &keys, buffer_text(&token), err);
    if (ok) printf(LINK_PREFIX "%s\n", buffer_string(&token));
    buffer_free(&claims);
    buffer_free(&token);
    link_keys_free(&keys);
    return ok;
}

static enum exit_code run_link(char **args) {
    struct link_order order = {.claims = args};
    const struct flag flags[] = {{"--config", &order.config_path, NULL},
                                 {"--ad", &order.ad, NULL},
                                 {"--url", &order.url, NULL},
                                 {0}};
    struct error err;
    if (!flags_take(args, flags, &err)) return fail(&err);
    struct config config;
    const bool ok =
        config_load(&config, order.config_path, &err) && print_link(&order, &config, &err);
    config_free(&config);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command link_command = {
    .name = "link",
    .summary = "sign a link that counts a click and goes on to a page",
    .help =
        "Usage: clickroll link --config FILE --ad ID --url URL [NAME=VALUE]...\n\n"
        "Prints the path of a link, signed with the first secret of the config's clicks.secret_file.\n"
        "Put the server's address before it. It needs no server.\n\n"
        "A link stands for one showing of the ad: it counts once however often it is clicked, and as\n"
        "invalid after 24 hours. Each NAME=VALUE is a field of the click, which the viewer can read.\n"
        "The id is random unless it is given.\n\n"
        "Example:\n"
        "  clickroll link --config clickroll.json --ad 7 --url https://shoes.example account=42 cost=0.5\n",
    .run = run_link};
