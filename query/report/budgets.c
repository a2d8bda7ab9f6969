#include "query/report/budgets.h"

#include "query/profile_view.h"
#include "storage/segment/format/bitmap.h"

/* Past this, it is quicker to read all of their accounts' campaigns than to look for each. */
enum { MOST_SOUGHT_CAMPAIGNS = 4096 };

enum { FEW_TODAYS = 4 };

struct reckoning {
    const struct session *session;
    const struct budget_spec *spec;
    struct profile_view view;
    struct budget_report *report;
    LIST(struct span) todays; /* each once */
};

/* A budget that is finer than the measure is spent only once the next whole unit is. */
static uint64_t in_units(struct amount budget, unsigned decimals) {
    if (budget.decimals > decimals)
        return divide_up(budget.units, power_of_ten(budget.decimals - decimals));
    uint64_t units;
    return __builtin_mul_overflow(budget.units, power_of_ten(decimals - budget.decimals), &units)
               ? INT64_MAX
               : min_u64(units, INT64_MAX);
}

static bool spans_equal(struct span a, struct span b) { return a.from == b.from && a.to == b.to; }

/* One account's zone that this machine lacks must not fail the poll for all. */
static bool find_zone(struct reckoning *reckoning, uint32_t account, const struct zone **zone,
                      struct error *err) {
    const struct profile profile = profile_view_get(&reckoning->view, ID_ACCOUNT, account, account);
    const struct text name = profile_text(&profile, PROFILE_ZONE);
    if (zone_find(name.data ? name : TEXT("UTC"), zone, err)) return true;
    *zone = zone_utc();
    return err->code == ERR_INVALID &&
           warnings_add(&reckoning->report->warnings, WARN_PARTIAL_SPEND, err,
                        "the daily spend of account %s is that of UTC's day, since this machine "
                        "lacks its zone, %.*s; update tzdata",
                        id_string(catalog_id(reckoning->view.catalog, ID_ACCOUNT, account)).text,
                        TEXT_SHOWN(name));
}

static bool find_today(struct reckoning *reckoning, uint32_t account, struct span *today,
                       struct error *err) {
    const struct zone *zone;
    if (!find_zone(reckoning, account, &zone, err)) return false;
    const int64_t now = reckoning->spec->now;
    *today = (struct span){zone_day_start(zone, now, 0), zone_day_start(zone, now, 1)};
    for (size_t i = 0; i < reckoning->todays.count; i++)
        if (spans_equal(reckoning->todays.items[i], *today)) return true;
    /* Each is a query, with the whole of the session's effort. */
    if (reckoning->todays.count == FEW_TODAYS && reckoning->session->effort != EFFORT_UNLIMITED)
        return effort_exceeded(err);
    return list_push(&reckoning->todays, *today, err);
}

/* False if the profile has no budget. */
static bool read_budgets(const struct reckoning *reckoning, const struct profile_entry *entry,
                         struct campaign_budget *out) {
    const struct catalog *catalog = reckoning->view.catalog;
    const struct schema *schema = store_schema(reckoning->session->engine->store);
    struct profile profile;
    if (!profile_decode(entry->bytes, &profile) || !(profile.present >> FIRST_BUDGET_FIELD))
        return false;
    *out = (struct campaign_budget){
        .key = entry->key,
        .account = catalog_id(catalog, ID_ACCOUNT, profile_key_account(entry->key)),
        .campaign = catalog_id(catalog, ID_CAMPAIGN, profile_key_ordinal(entry->key))};
    for (unsigned period = 0; period < BUDGET_PERIODS; period++)
        if (profile_has(&profile, FIRST_BUDGET_FIELD + period))
            out->periods[period] = (struct spending){
                .has_budget = true,
                .budget = in_units(profile.values[FIRST_BUDGET_FIELD + period].amount,
                                   schema->measures.items[reckoning->spec->measure].decimals)};
    return true;
}

/* In order of key. */
static bool list_campaigns(struct reckoning *reckoning, struct error *err) {
    struct profile_walk walk = {.view = &reckoning->view, .kind = ID_CAMPAIGN};
    uint64_t left_ns = effort_budget_ns(reckoning->session->effort);
    uint32_t dated_account = 0;
    struct span today = {0};
    for (struct profile_entry entry; profile_walk_next(&walk, &entry);) {
        struct campaign_budget campaign;
        if (!effort_spend(&left_ns, PROFILE_NS, err)) return false;
        if (!id_sets_allow(&reckoning->view.ids, ID_CAMPAIGN, profile_key_ordinal(entry.key)) ||
            !read_budgets(reckoning, &entry, &campaign))
            continue;
        if (id_is_erased(campaign.account)) return erased_meanwhile(err);
        if (walk.account != dated_account && !find_today(reckoning, walk.account, &today, err))
            return false;
        dated_account = walk.account;
        campaign.today = today;
        if (!effort_spend(&left_ns, NAME_NS, err) ||
            !list_push(&reckoning->report->campaigns, campaign, err))
            return false;
    }
    return true;
}

static bool is_reckoned(const struct campaign_budget *campaign, enum budget_period period,
                        struct span range) {
    return campaign->periods[period].has_budget &&
           (period == BUDGET_TOTAL || spans_equal(campaign->today, range));
}

static bool note_spend(struct reckoning *reckoning, enum budget_period period, struct span range,
                       const struct sums *sums, struct error *err) {
    const struct catalog *catalog = reckoning->view.catalog;
    const unsigned measure = reckoning->spec->measure;
    for (size_t row = 0; row < sums->rows.count; row++) {
        uint32_t account, ordinal;
        if (!catalog_find(catalog, ID_ACCOUNT, sums_label(sums, 0, row).id, &account) ||
            !catalog_find(catalog, ID_CAMPAIGN, sums_label(sums, 1, row).id, &ordinal))
            return erased_meanwhile(err);
        struct campaign_budget *campaign =
            bsearch(&(uint64_t){profile_key(ID_CAMPAIGN, account, ordinal)},
                    reckoning->report->campaigns.items, reckoning->report->campaigns.count,
                    sizeof *campaign, compare_u64_at);
        if (!campaign || !is_reckoned(campaign, period, range)) continue;
        campaign->periods[period].spent = sums->rows.measure[measure][row];
        if (!sums_check_overflow(sums, measure, campaign->periods[period].spent, err)) return false;
    }
    return warnings_add_all(&reckoning->report->warnings, &sums->warnings, err);
}

static bool ask_for_spend(const struct reckoning *reckoning, struct span range,
                          const roaring_bitmap_t *accounts, const roaring_bitmap_t *campaigns,
                          struct sums *sums, struct error *err) {
    struct filter filters[] = {{.field = ID_ACCOUNT, .ordinals = accounts},
                               {.field = ID_CAMPAIGN, .ordinals = campaigns}};
    const bool seeks_each = roaring_bitmap_get_cardinality(campaigns) <= MOST_SOUGHT_CAMPAIGNS;
    const struct query_spec query = {
        .time = {.range = range, .zone = zone_utc(), .granularity = BY_TOTAL},
        .filters = {.items = filters, .count = seeks_each ? 2 : 1},
        .group_count = 2,
        .groups = {ID_ACCOUNT, ID_CAMPAIGN},
        .source = {.kind = SOURCE_BEST, .skips_expired = true},
        .has_no_row_limit = true};
    return session_answer(reckoning->session, &query, sums, err);
}

static bool reckon(struct reckoning *reckoning, enum budget_period period, struct span range,
                   struct error *err) {
    roaring_bitmap_t *accounts = roaring_bitmap_create(), *campaigns = roaring_bitmap_create();
    bool ok = (accounts && campaigns) || error_nomem(err);
    for (size_t i = 0; ok && i < reckoning->report->campaigns.count; i++) {
        const struct campaign_budget *campaign = &reckoning->report->campaigns.items[i];
        if (!is_reckoned(campaign, period, range)) continue;
        roaring_bitmap_add(accounts, profile_key_account(campaign->key));
        roaring_bitmap_add(campaigns, profile_key_ordinal(campaign->key));
    }
    struct sums sums = {0};
    if (ok && !roaring_bitmap_is_empty(accounts))
        ok = ask_for_spend(reckoning, range, accounts, campaigns, &sums, err) &&
             note_spend(reckoning, period, range, &sums, err);
    sums_free(&sums);
    bitmap_free(accounts);
    bitmap_free(campaigns);
    return ok;
}

/* Slow is spent ÷ budget > passed ÷ length + 1/10, in whole numbers. */
static enum budget_state state_of(const struct campaign_budget *campaign, int64_t now) {
    for (enum budget_period period = 0; period < BUDGET_PERIODS; period++) {
        const struct spending *spending = &campaign->periods[period];
        if (spending->has_budget && spending->spent >= spending->budget) return BUDGET_STOP;
    }
    const struct spending *daily = &campaign->periods[BUDGET_DAILY];
    const __int128 passed = now - campaign->today.from,
                   length = campaign->today.to - campaign->today.from;
    return 10 * length * daily->spent > (10 * passed + length) * daily->budget ? BUDGET_SLOW
                                                                               : BUDGET_SERVE;
}

static int compare_campaigns(const void *left, const void *right) {
    const struct campaign_budget *a = left, *b = right;
    const int order = id_compare(a->account, b->account);
    return order ? order : id_compare(a->campaign, b->campaign);
}

bool budget_report_make(const struct session *session, const struct budget_spec *spec,
                        struct budget_report *out, struct error *err) {
    struct reckoning reckoning = {.session = session, .spec = spec, .report = out};
    /* It ends after today does in any zone, so that it cuts no day of a run in two. */
    const struct span all_time = {0, round_up(spec->now, DAY_SECONDS) + 2 * (int64_t)DAY_SECONDS};
    bool ok = profile_view_open(&reckoning.view, session, &spec->filters, err) &&
              list_campaigns(&reckoning, err) && reckon(&reckoning, BUDGET_TOTAL, all_time, err);
    for (size_t i = 0; ok && i < reckoning.todays.count; i++)
        ok = reckon(&reckoning, BUDGET_DAILY, reckoning.todays.items[i], err);
    for (size_t i = 0; ok && i < out->campaigns.count; i++)
        out->campaigns.items[i].state = state_of(&out->campaigns.items[i], spec->now);
    if (ok) list_sort(&out->campaigns, compare_campaigns);
    profile_view_close(&reckoning.view);
    free(reckoning.todays.items);
    return ok;
}

void budget_report_free(struct budget_report *report) {
    free(report->campaigns.items);
    warnings_free(&report->warnings);
}
