/* The raw clicks of `clickroll demo`, the config that judges them, and a link for the user. */
#pragma once

#include "http/auth/link.h"
#include "http/clicks/click_parts.h"

#define DEMO_CONFIG_FILE "config.json"
#define DEMO_LINK_AD "yours"

/* Writes the config, the files of its rules, and a new secret for links. */
bool demo_write_config(const char *directory, struct error *err);

/* What one ad got from one kind of viewer in one minute. It becomes either totals or clicks. */
struct demo_row {
    int64_t time;
    uint64_t serial; /* no other row has it */
    uint64_t account, campaign, ad;
    const char *country, *device;
    uint64_t valid, invalid, impressions, price_micros;
    enum reason reason; /* of the invalid clicks: REASON_TOO_FAST, _BOT or _DATA_CENTRE */
};

/* Adds the row's clicks as JSON Lines, and now and then a repeat. None is marked invalid: the rules
 * must find those. */
void demo_write_clicks(struct buffer *lines, const struct demo_row *row);
/* Hands them to the collector, as POST /v1/clicks does. */
bool demo_send_clicks(const struct click_parts *parts, struct text lines, struct error *err);

/* Adds the token of a link to `url` for DEMO_LINK_AD. `url` must need no escapes in JSON. */
bool demo_sign_link(const struct link_keys *keys, const char *url, struct buffer *token,
                    struct error *err);
