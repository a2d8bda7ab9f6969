#include "tools/clickroll/demo_data.h"

enum { ADS = 300, ADS_PER_CAMPAIGN = 6, ACCOUNTS = 8, ROWS_PER_MINUTE = 120 };

/* A number below `count`; the small ones are much the likeliest. */
static uint64_t skewed(uint64_t *random, uint64_t count) {
    const uint64_t bound = 1 + mix_bits(++*random) % count;
    return mix_bits(++*random) % bound;
}

static bool add_total(struct batch *batch, int64_t minute, uint64_t *random, struct error *err) {
    static const char *const countries[] = {"US", "IN", "BR", "GB", "DE",
                                            "JP", "FR", "CA", "AU", "NG"};
    static const char *const devices[] = {"mobile", "desktop", "tablet"};
    const uint64_t ad = 1 + skewed(random, 1 + skewed(random, ADS)),
                   campaign = ad / ADS_PER_CAMPAIGN;
    const uint64_t hours_from_dawn = (uint64_t)llabs((minute / HOUR_SECONDS + 8) % 24 - 12);
    const uint64_t clicks = 1 + skewed(random, 1 + (3 + hours_from_dawn) * 20 / (ad + 9));
    const char *country = countries[skewed(random, COUNT_OF(countries))],
               *device = devices[skewed(random, COUNT_OF(devices))];
    struct total total = {
        .ids = {.ids = {id_of_number(1001 + campaign % ACCOUNTS), id_of_number(501 + campaign),
                        id_of_number(ad)}},
        .start = minute,
        .measures = {clicks, mix_bits(++*random) % 100 < 4 * clicks},
    };
    return interner_add(&batch->values[0], text_of(country), &total.codes[0], err) &&
           interner_add(&batch->values[1], text_of(device), &total.codes[1], err) &&
           batch_add(batch, &total, err);
}

bool demo_data_write(struct store *store, struct span range, struct error *err) {
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    bool ok = true;
    for (int64_t minute = range.from; minute < range.to; minute += MINUTE_SECONDS) {
        uint64_t random = mix_bits((uint64_t)minute);
        for (int i = 0; ok && i < ROWS_PER_MINUTE; i++)
            ok = add_total(&batch, minute, &random, err);
    }
    ok = ok && store_write(store, &batch, err);
    batch_free(&batch);
    return ok;
}
