#include "tools/clickroll/node/demo_data.h"

#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"

#include <stdio.h>

enum {
    ADS = 300,
    ADS_PER_CAMPAIGN = 6,
    ACCOUNTS = 8,
    ROWS_PER_MINUTE = 120,
    FEED_PERIOD_MS = 1000
};
enum {
    LATE_SECONDS = 3 * MINUTE_SECONDS,
    RECOUNT_LAG = 6 * HOUR_SECONDS,
    RECOUNT_STEP = 5 * MINUTE_SECONDS
};

/* A number below `count`; the small ones are much the likeliest. */
static uint64_t skewed(uint64_t *random, uint64_t count) {
    const uint64_t bound = 1 + mix_bits(++*random) % count;
    return mix_bits(++*random) % bound;
}

/* The recount finds a little more fraud than the stream did. */
static bool add_total(struct batch *batch, int64_t minute, unsigned row, bool is_recount,
                      struct error *err) {
    static const char *const countries[] = {"US", "IN", "BR", "GB", "DE",
                                            "JP", "FR", "CA", "AU", "NG"};
    static const char *const devices[] = {"mobile", "desktop", "tablet"};
    uint64_t random = mix_bits((uint64_t)minute * ROWS_PER_MINUTE + row);
    const uint64_t ad = 1 + skewed(&random, 1 + skewed(&random, ADS)),
                   campaign = ad / ADS_PER_CAMPAIGN;
    const uint64_t hours_from_dawn = (uint64_t)llabs((minute / HOUR_SECONDS + 8) % 24 - 12);
    const uint64_t clicks = 1 + skewed(&random, 1 + (3 + hours_from_dawn) * 20 / (ad + 9));
    const uint64_t invalid = mix_bits(++random) % 100 < 4 * clicks, found = is_recount && row == 0;
    const char *country = countries[skewed(&random, COUNT_OF(countries))],
               *device = devices[skewed(&random, COUNT_OF(devices))];
    const uint64_t price_micros = 120000 + mix_bits(campaign) % 80 * 7500;
    struct total total = {
        .ids = {.ids = {id_of_number(1001 + campaign % ACCOUNTS), id_of_number(501 + campaign),
                        id_of_number(ad)}},
        .start = minute,
        .measures = {clicks - found, invalid + found, (clicks - found) * price_micros},
    };
    return interner_add(&batch->values[0], text_of(country), &total.codes[0], err) &&
           interner_add(&batch->values[1], text_of(device), &total.codes[1], err) &&
           batch_add(batch, &total, err);
}

/* The rows of a minute come one after another, and every tenth is late. */
static bool stream(struct demo_feed *feed, int64_t now, struct error *err) {
    struct batch batch;
    batch_init(&batch, store_schema(feed->store), TIER_MINUTE);
    bool ok = true;
    for (int64_t minute = round_down(feed->streamed_to - LATE_SECONDS, MINUTE_SECONDS);
         minute <= now; minute += MINUTE_SECONDS)
        for (unsigned row = 0; ok && row < ROWS_PER_MINUTE; row++)
            if (minute + row * MINUTE_SECONDS / ROWS_PER_MINUTE +
                    (row % 10 == 9 ? LATE_SECONDS : 0) <=
                now)
                ok = add_total(&batch, minute, row, false, err);
    ok = ok && store_write(feed->store, &batch, err);
    if (ok) feed->streamed_to = now;
    batch_free(&batch);
    return ok;
}

static bool recount(struct store *store, struct span range, struct error *err) {
    char id[32];
    const struct instant_text from = instant_utc(range.from);
    snprintf(id, sizeof id, "demo-%.10s.%.2s%.2s", from.text, from.text + 11, from.text + 14);
    const struct run_spec spec = {.id = text_of(id), .kind = RUN_FINAL, .range = range};
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    bool ok = store_stage_run(store, &spec, &(bool){0}, NULL, err);
    for (int64_t minute = range.from; minute < range.to; minute += MINUTE_SECONDS)
        for (unsigned row = 0; ok && row < ROWS_PER_MINUTE; row++)
            ok = add_total(&batch, minute, row, true, err);
    ok = ok && store_add_to_run(store, &spec, &batch, err) &&
         store_commit_run(store, spec.id, NULL, NULL, err);
    batch_free(&batch);
    return ok;
}

bool demo_feed_step(void *context, int *rest_ms, struct error *err) {
    struct demo_feed *feed = context;
    const int64_t now = clock_now(), due = round_down(now - RECOUNT_LAG, RECOUNT_STEP);
    *rest_ms = FEED_PERIOD_MS;
    if (!stream(feed, now, err)) return false;
    while (feed->final_to < due) {
        const struct span range = {feed->final_to,
                                   min_i64(due, round_up(feed->final_to + 1, DAY_SECONDS))};
        feed->final_to = range.to;
        if (!recount(feed->store, range, err)) return false;
    }
    return true;
}
