#include "tools/clickroll/node/demo/demo_profiles.h"

#include "ingest/parse/body_rows.h"
#include "ingest/profiles/profile.h"
#include "storage/base/text/json_writer.h"
#include "storage/base/time/clock.h"

enum { BUDGETED_CAMPAIGNS = 12, COST_DECIMALS = 6, MICROS_PER_TEN_DOLLARS = 10000000 };

static void open_profile(struct buffer *out, uint64_t campaign, const char *name) {
    json_open_object(out, NULL);
    json_add_number(out, "account", demo_account_of(campaign));
    json_add_text(out, "name", text_of(name));
}

static void write_accounts(struct buffer *out) {
    static const char *const accounts[][2] = {
        {"Acme Shoes", "America/New_York"},       {"Blue Kite Travel", "Europe/London"},
        {"Copperpot Kitchen", "America/Chicago"}, {"Dewdrop Garden", "Europe/Berlin"},
        {"Elmwood Books", "America/New_York"},    {"Fernhill Cycles", "Asia/Kolkata"},
        {"Goldfinch Audio", "Asia/Tokyo"},        {"Harbour Lane Tea", "Australia/Sydney"}};
    for (unsigned i = 0; i < COUNT_OF(accounts); i++) {
        open_profile(out, DEMO_FIRST_CAMPAIGN + i * DEMO_CAMPAIGNS_PER_ACCOUNT, accounts[i][0]);
        json_add_text(out, "tz", text_of(accounts[i][1]));
        json_add_text(out, "currency", TEXT("USD"));
        json_end_line(out);
    }
}

static void write_campaigns(struct buffer *out, const uint64_t daily_micros[DEMO_CAMPAIGNS]) {
    static const char *const names[] = {"Brand search",  "Summer sale", "New arrivals",
                                        "Retargeting",   "Gift guide",  "Free delivery",
                                        "App installs",  "Clearance",   "Newsletter",
                                        "Weekend deals", "Loyalty club"};
    static const unsigned tenths_of_spend[] = {14, 7, 12, 16, 9, 13};
    for (unsigned i = 0; i < DEMO_CAMPAIGNS; i++) {
        open_profile(out, DEMO_FIRST_CAMPAIGN + i, names[i % COUNT_OF(names)]);
        json_add_number(out, "campaign", DEMO_FIRST_CAMPAIGN + i);
        const uint64_t rough =
            daily_micros[i] * tenths_of_spend[i % COUNT_OF(tenths_of_spend)] / 10;
        const uint64_t daily = rough - rough % MICROS_PER_TEN_DOLLARS;
        if (i < BUDGETED_CAMPAIGNS) {
            json_add_amount(out, "daily_budget", daily, COST_DECIMALS);
            json_add_amount(out, "total_budget", 30 * daily, COST_DECIMALS);
        }
        json_end_line(out);
    }
}

static void write_ads(struct buffer *out) {
    static const char *const names[DEMO_ADS_PER_CAMPAIGN] = {"Leaderboard",      "Text ad",
                                                             "Product carousel", "Short video",
                                                             "Square banner",    "Native card"};
    for (uint64_t ad = 1; ad <= DEMO_ADS; ad++) {
        open_profile(out, demo_campaign_of(ad), names[ad % DEMO_ADS_PER_CAMPAIGN]);
        json_add_number(out, "campaign", demo_campaign_of(ad));
        json_add_number(out, "ad", ad);
        json_end_line(out);
    }
}

bool demo_write_profiles(struct store *store, const uint64_t daily_micros[DEMO_CAMPAIGNS],
                         struct error *err) {
    struct buffer lines = {0};
    write_accounts(&lines);
    write_campaigns(&lines, daily_micros);
    write_ads(&lines);

    const struct schema schema = profile_input_schema(COST_DECIMALS);
    const struct input_rules rules = {
        .kind = READS_PROFILES, .schema = &schema, .times.zone = zone_utc()};
    struct batch batch;
    struct recorder recorder;
    batch_init(&batch, &schema, TIER_MINUTE);
    recorder_init(&recorder, &rules, &batch, clock_now(), profile_read);
    const bool ok = buffer_check(&lines, err) &&
                    body_read(&recorder, buffer_text(&lines), NULL, err) &&
                    store_write_profiles(store, &batch, err);
    recorder_free(&recorder);
    batch_free(&batch);
    buffer_free(&lines);
    return ok;
}
