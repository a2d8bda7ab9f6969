#include "tests/fuzz/sample.h"

#include "ingest/parse/body_rows.h"
#include "ingest/profiles/profile.h"
#include "ingest/totals/total.h"
#include "query/report/budgets.h"
#include "query/report/listing.h"
#include "tests/fuzz/fuzz.h"

static struct error err;

enum { MEASURE_COST = BUILT_IN_MEASURES, COST_DECIMALS = 2 };

static const char profiles[] = "account,campaign,ad,name,tz,currency,daily_budget,total_budget\n"
                               "42,,,\"Straße \"\"1\"\", Ltd\",Asia/Kolkata,INR,,\n"
                               "42,81,,=Autumn\\sale,,,5,120.5\n"
                               "42,spring,,,,,0,\n"
                               "42,81,7,\"Red boots,\n300×250\",,,,\n"
                               "42,81,idle,No rows,,,,\n"
                               "acme,,,Foreign account,America/Havana,,,\n"
                               "acme,81,,Foreign campaign,,,,1\n"
                               "acme,81,9,Foreign ad,,,,\n";

static const char totals[] = "account,campaign,ad,start,country,valid,invalid,cost\n"
                             "42,81,7,2026-09-30T23:59Z,US,3,0,0.3\n"
                             "42,81,7,2026-10-13T18:29Z,DE,5,1,1.25\n"
                             "42,81,7,2026-10-14T10:00Z,US,7,2,2\n"
                             "42,81,7,2026-10-15T11:59Z,,1,0,4.5\n"
                             "42,spring,8,2026-10-14T18:30Z,US,0,4,0\n"
                             "42,,x,2026-10-15T03:00Z,DE,4000000000,0,0.01\n"
                             "acme,81,9,2026-10-13T04:00Z,US,7,0,9\n"
                             "acme,81,9,2026-10-14T10:00Z,FR,2,2,0.5\n"
                             "5,81,10,2026-10-14T10:01Z,US,1,0,0\n"
                             ",,11,2026-10-14T23:00Z,US,6,0,1\n";

static void load(struct store *store, enum input_kind kind, const struct schema *schema,
                 const char *body) {
    const struct input_rules rules = {.kind = kind, .schema = schema, .times.zone = zone_utc()};
    const bool has_profiles = kind == READS_PROFILES;
    struct batch batch;
    struct recorder recorder;
    batch_init(&batch, schema, TIER_MINUTE);
    recorder_init(&recorder, &rules, &batch, SAMPLE_NOW, has_profiles ? profile_read : total_read);
    require(body_read(&recorder, text_of(body), NULL, &err) &&
            (has_profiles ? store_write_profiles : store_write)(store, &batch, &err) &&
            batch.accepted && !batch.rejected);
    recorder_free(&recorder);
    batch_free(&batch);
}

struct store *sample_open(struct fs *fs) {
    struct store_options options = {
        .fs = fs, .directory = SAMPLE_DIRECTORY, .schema.schema = schema_default()};
    struct column_defs *measures = &options.schema.schema.measures;
    require(column_defs_add(measures, COLUMN_MEASURE, TEXT("cost"), &err));
    measures->items[MEASURE_COST].decimals = COST_DECIMALS;
    struct store *store;
    require(store_open(&options, &store, &err));
    const struct schema profile_schema = profile_input_schema(COST_DECIMALS);
    load(store, READS_PROFILES, &profile_schema, profiles);
    load(store, READS_TOTALS, store_schema(store), totals);
    return store;
}

void read_profiles(const struct session *session, struct text search) {
    const struct listing_spec listing_spec = {
        .kinds = (1U << ID_KINDS) - 1, .search = search, .limit = 100};
    const struct budget_spec budget_spec = {.measure = MEASURE_COST, .now = SAMPLE_NOW};
    struct profile_listing listing = {0};
    struct budget_report budgets = {0};
    listing_make(session, &listing_spec, &listing, &err);
    budget_report_make(session, &budget_spec, &budgets, &err);
    free(listing.items);
    budget_report_free(&budgets);
}
