#include "tools/clickroll/node/demo/demo_data.h"

#include "storage/base/time/calendar.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/node/demo/demo_profiles.h"

#include <stdio.h>

enum { ROWS_PER_MINUTE = 40, FEED_PERIOD_MS = 1000, SATURDAY = 5 };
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

static struct demo_row make_row(int64_t minute, unsigned number) {
    static const char *const countries[] = {"US", "IN", "BR", "GB", "DE",
                                            "JP", "FR", "CA", "AU", "NG"};
    static const char *const devices[] = {"mobile", "desktop", "tablet"};
    static const enum reason reasons[] = {REASON_BOT, REASON_BOT, REASON_DATA_CENTRE,
                                          REASON_TOO_FAST};
    struct demo_row row = {.time = minute + number * MINUTE_SECONDS / ROWS_PER_MINUTE,
                           .serial = (uint64_t)minute / MINUTE_SECONDS * ROWS_PER_MINUTE + number};
    uint64_t random = mix_bits(row.serial);
    const uint64_t hours_from_dawn = (uint64_t)llabs((minute / HOUR_SECONDS + 8) % 24 - 12);
    const uint64_t bustle = weekday_of_day(minute / DAY_SECONDS) >= SATURDAY
                                ? 30
                                : 40 + mix_bits((uint64_t)minute / DAY_SECONDS) % 16;
    row.ad = 1 + skewed(&random, DEMO_ADS);
    row.campaign = demo_campaign_of(row.ad);
    row.account = demo_account_of(row.campaign);
    row.country = countries[skewed(&random, COUNT_OF(countries))];
    row.device = devices[skewed(&random, COUNT_OF(devices))];
    row.valid = 1 + skewed(&random, 1 + (1 + hours_from_dawn) * bustle / (row.ad + 9));
    row.impressions = row.valid * (12 + mix_bits(row.ad) % 30) + mix_bits(++random) % 40;
    row.invalid = mix_bits(++random) % 100 < 4 * row.valid;
    row.price_micros = 120000 + mix_bits(row.campaign) % 60 * 10000;
    row.reason = reasons[mix_bits(++random) % COUNT_OF(reasons)];
    return row;
}

/* The invalid clicks make a total of their own, since only they have a reason. */
static bool add_totals(struct batch *batch, const struct demo_row *row, struct error *err) {
    struct total valid = {
        .ids = {.ids = {id_of_number(row->account), id_of_number(row->campaign),
                        id_of_number(row->ad)}},
        .start = round_down(row->time, MINUTE_SECONDS),
        .measures = {row->valid, 0, row->impressions, row->valid * row->price_micros},
    };
    if (!interner_add(&batch->values[0], text_of(row->country), &valid.codes[0], err) ||
        !interner_add(&batch->values[1], text_of(row->device), &valid.codes[1], err) ||
        !interner_add(&batch->values[2], TEXT(""), &valid.codes[2], err) ||
        !batch_add(batch, &valid, err))
        return false;
    struct total invalid = {.ids = valid.ids,
                            .start = valid.start,
                            .codes = {valid.codes[0], valid.codes[1]},
                            .measures = {0, row->invalid}};
    return !row->invalid ||
           (interner_add(&batch->values[2], reason_name(row->reason), &invalid.codes[2], err) &&
            batch_add(batch, &invalid, err));
}

/* The rows of a minute come one after another, and every tenth is late. */
static bool stream(struct demo_feed *feed, int64_t now, struct error *err) {
    struct batch batch;
    struct buffer clicks = {0};
    batch_init(&batch, store_schema(feed->store), TIER_MINUTE);
    bool ok = true;
    for (int64_t minute = round_down(feed->streamed_to - LATE_SECONDS, MINUTE_SECONDS);
         minute <= now; minute += MINUTE_SECONDS)
        for (unsigned number = 0; ok && number < ROWS_PER_MINUTE; number++) {
            const struct demo_row row = make_row(minute, number);
            const int64_t due = row.time + (number % 10 == 9 ? LATE_SECONDS : 0);
            if (due <= feed->streamed_to || due > now) continue;
            if (minute < feed->clicks_from)
                ok = add_totals(&batch, &row, err);
            else
                demo_write_clicks(&clicks, &row);
        }
    ok = ok && store_write(feed->store, &batch, err) && buffer_check(&clicks, err) &&
         demo_send_clicks(feed->clicks, buffer_text(&clicks), err);
    if (ok) feed->streamed_to = now;
    buffer_free(&clicks);
    batch_free(&batch);
    return ok;
}

/* The recount finds a little more fraud than the stream did. */
static bool recount(struct store *store, struct span range, struct error *err) {
    char id[32];
    const struct instant_text from = instant_utc(range.from);
    snprintf(id, sizeof id, "demo-%.10s.%.2s%.2s", from.text, from.text + 11, from.text + 14);
    const struct run_spec spec = {.id = text_of(id), .kind = RUN_FINAL, .range = range};
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    bool ok = store_stage_run(store, &spec, &(bool){0}, NULL, err);
    for (int64_t minute = range.from; minute < range.to; minute += MINUTE_SECONDS)
        for (unsigned number = 0; ok && number < ROWS_PER_MINUTE; number++) {
            struct demo_row row = make_row(minute, number);
            row.valid -= number == 0;
            row.invalid += number == 0;
            ok = add_totals(&batch, &row, err);
        }
    ok = ok && store_add_to_run(store, &spec, &batch, err) &&
         store_commit_run(store, spec.id, NULL, NULL, err);
    batch_free(&batch);
    return ok;
}

bool demo_feed_begin(const struct demo_feed *feed, struct error *err) {
    uint64_t daily_micros[DEMO_CAMPAIGNS] = {0};
    for (int64_t minute = feed->clicks_from - DAY_SECONDS; minute < feed->clicks_from;
         minute += MINUTE_SECONDS)
        for (unsigned number = 0; number < ROWS_PER_MINUTE; number++) {
            const struct demo_row row = make_row(minute, number);
            daily_micros[row.campaign - DEMO_FIRST_CAMPAIGN] += row.valid * row.price_micros;
        }
    return demo_write_profiles(feed->store, daily_micros, err);
}

bool demo_feed_step(void *context, int *rest_ms, struct error *err) {
    struct demo_feed *feed = context;
    const int64_t now = clock_now(),
                  due = min_i64(round_down(now - RECOUNT_LAG, RECOUNT_STEP), feed->clicks_from);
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
